// One run's clock, chance and findings. Events run one at a time, each until no promise can go on.

import type { Path } from '../paths.ts'
import { Chance } from './chance.ts'

export type Check =
  | 'no stale release'
  | 'no overspend'
  | 'no guessing'
  | 'no way round'
  | 'on the record'
  | 'true answers'
  | 'nothing left over'
  | 'audit verify'
  | 'no crash'

export interface Violation {
  readonly check: Check
  readonly message: string
}

/** Midnight in the deployment's time zone. Every run starts shortly before it. */
const MIDNIGHT = Date.UTC(2030, 0, 1, 18, 30)

const MAX_EVENTS = 200_000

/** Asked for from a promise's continuation, a tick comes only once every other continuation has run. */
const quiet = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve))

export class World {
  readonly chance: Chance
  readonly start: number
  readonly trace: string[] = []
  readonly reached = new Map<Path, number>()
  now: number
  violation: Violation | undefined
  /** Once set, the network and the upstream behave. */
  isCalm = false
  /** Soonest last. */
  readonly #events: { readonly at: number; readonly run: () => unknown }[] = []

  constructor(seed: number) {
    this.chance = new Chance(seed)
    this.start = MIDNIGHT - this.chance.between(3000, 24_000)
    this.now = this.start
  }

  after(ms: number, run: () => unknown): void {
    const at = this.now + Math.ceil(ms)
    this.#events.splice(this.#events.findLastIndex((event) => event.at > at) + 1, 0, { at, run })
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve))
  }

  note(line: string): void {
    this.trace.push(`${String(this.now - this.start).padStart(6)} ${line}`)
  }

  reach(path: Path): void {
    this.reached.set(path, (this.reached.get(path) ?? 0) + 1)
  }

  /** Stops the run. It does not throw, since the code under test might catch that. */
  fail(check: Check, message: string): void {
    if (this.violation !== undefined) return
    this.violation = { check, message }
    this.note(`VIOLATION ${check}: ${message}`)
  }

  /** Starts work that nobody waits for. */
  spawn(work: unknown): void {
    if (work instanceof Promise) work.catch((error) => this.fail('no crash', error?.stack ?? String(error)))
  }

  async run(story: () => Promise<void>): Promise<void> {
    let isOver = false
    let eventsLeft = MAX_EVENTS
    this.after(0, async () => {
      await story()
      isOver = true
    })
    await quiet()
    while (!isOver && this.violation === undefined) {
      const event = this.#events.pop()
      if (event === undefined || --eventsLeft < 0)
        return this.fail('nothing left over', 'The run never ends.')
      this.now = event.at
      this.spawn(event.run())
      await quiet()
    }
  }
}
