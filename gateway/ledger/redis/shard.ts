import type { Log } from '../../telemetry/log.ts'
import { LedgerUnavailable } from '../ledger.ts'
import { WriteRefusals } from '../write-refusals.ts'
import { ClockWatch } from './clock-watch.ts'
import { type Connection, refusalOf } from './connection.ts'
import type { Argument } from './script-command.ts'
import { readOnlyVariant, type ScriptName, shardKeys } from './scripts.ts'

/** A place in a shard's history. */
export type Position = readonly [era: number, seq: number, step: string]

export interface ScriptReply<Result> {
  readonly halted: string | undefined
  readonly at: number
  /** The journal's end. */
  readonly position: Position
  readonly result: Result
}

export type RawReply<Result> = [string, number, number, number, string, Result, number]

export interface ShardSettings {
  readonly connection: Connection
  readonly namespace: string
  readonly shards: number
  readonly log: Log
  readonly now: (() => number) | undefined
}

/** The place in ARGV of a script's first own argument: see lua/shard.lua. */
export const FIRST_OWN_ARGUMENT = 7

/** Redis's codes for a primary that takes no writes, and what to do about each. */
const NO_WRITES: Readonly<Record<string, string>> = {
  OOM: 'Redis is full. Raise its maxmemory, or lower retention.journal, retention.payloads or retention.calls and reload.',
  NOREPLICAS: 'Redis has fewer replicas than its min-replicas-to-write.',
  MISCONF: 'Redis cannot write to its disk.',
}

/** Runs scripts on one shard, and tells each what this process has seen of the shard's history. */
export class Shard {
  readonly number: number
  readonly keys: readonly string[]
  readonly refusals = new WriteRefusals()
  readonly #settings: ShardSettings
  readonly #clock: ClockWatch
  #seen: Position = [0, 0, '']
  #latestAt = 0
  #isHalted = false

  constructor(number: number, settings: ShardSettings) {
    this.number = number
    this.keys = shardKeys(settings.namespace, number)
    this.#settings = settings
    this.#clock = new ClockWatch(number, settings.log)
  }

  keysAndArgs(own: readonly Argument[]): Argument[] {
    const { now, shards } = this.#settings
    const [era, seq, step] = this.#seen
    const time = now ? `=${Math.floor(now())}` : `${this.#clock.expected() ?? ''}`
    return [...this.keys, time, `${this.#latestAt}`, `${shards}`, `${era}`, `${seq}`, step, ...own]
  }

  async run<Result>(script: ScriptName, own: readonly Argument[]): Promise<ScriptReply<Result>> {
    let raw: unknown
    try {
      raw = await this.#settings.connection.script(script, this.keysAndArgs(own))
    } catch (error) {
      const reason = NO_WRITES[refusalOf(error) ?? '']
      if (reason !== undefined) this.refusals.note(reason)
      const variant = reason === undefined ? undefined : readOnlyVariant(script)
      if (variant === undefined) throw error
      return this.run(variant, own)
    }
    const [halted, at, era, seq, step, result, aheadMs] = raw as RawReply<Result>
    this.#clock.heard(at, aheadMs)
    this.#latestAt = Math.max(this.#latestAt, at)
    if (halted && !this.#isHalted) this.#settings.log.error(this.#haltMessage(halted))
    this.#isHalted = halted !== ''
    return { halted: halted || undefined, at, position: [era, seq, step], result }
  }

  /** For scripts that a halt turns away. */
  async change<Result>(script: ScriptName, own: readonly Argument[]): Promise<ScriptReply<Result>> {
    const reply = await this.run<Result>(script, own)
    if (reply.halted) throw new LedgerUnavailable(this.#haltMessage(reply.halted), false)
    return reply
  }

  isNew([era, seq]: Position): boolean {
    const [seenEra, seenSeq] = this.#seen
    return era === seenEra ? seq > seenSeq : era > seenEra || seenSeq === 0
  }

  /** From now on, losing this position halts the shard. */
  witness(position: Position): void {
    if (this.isNew(position)) this.#seen = position
  }

  #haltMessage(reason: string): string {
    return (
      `Shard ${this.number} of the ledger has lost history and is halted: ${reason}. ` +
      'Check the meters, then run "holdgate resume".'
    )
  }
}
