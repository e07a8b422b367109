// Follows each shard's journal from a position kept in the ledger. What is made of the entries is written in
// the same step as the position, so each entry counts once, whichever gateway reads it.

import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { sharedAbortController } from '../model/abort.ts'
import { randomHex } from '../model/random.ts'
import {
  ABSENT,
  type IndexWrite,
  NEVER,
  type RecordWrite,
  type StoredEntry,
  type StoredRecord,
} from '../model/step.ts'
import type { Log } from '../telemetry/log.ts'
import { type Ledger, LedgerUnavailable } from './ledger.ts'

const REST_MS = 1000
const LONGEST_REST_MS = 30_000
/** A round that writes much rests longer, which keeps the follower's share of the time small. */
const CHARACTERS_PER_MS_OF_REST = 250
/** How late the gateway that made the last round may be before another takes over. */
const GRACE_MS = 3000
const FIRST_PAGE = 64
const LARGEST_PAGE = 1024
/** Pages shrink when entries are large. */
const PAGE_CHARACTERS = 1 << 20

/** Reads records that the follower writes, as its mark stands. */
export type ReadOwn = (keys: readonly string[]) => Promise<readonly (StoredRecord | undefined)[]>

/** Another gateway has moved the mark. */
class Overtaken extends Error {}

/** One round's work. If a step of it does not apply, it is thrown away and the entries are given again. */
export interface Round<State> {
  take(entry: StoredEntry): void
  /** Whether it has as much as it should keep in memory. */
  readonly isFull: boolean
  /** Each part is written by one step, before the next is asked for. */
  finish(read: ReadOwn): AsyncIterable<Part<State>>
}

export type Part<State> = {
  readonly writes: readonly RecordWrite[]
  readonly indexes: readonly IndexWrite[]
} & (
  | { readonly isLast: true; readonly state: State }
  /** `progress` lets a round that is given the same entries go on from here. */
  | { readonly isLast: false; readonly progress: string }
)

export interface Mark<State> {
  /** The last entry that was taken: its position, its step's id, and its time. */
  readonly seq: number
  readonly step: string
  readonly at: number
  /** The time from which no entry was missed. 0 if none ever was. */
  readonly since: number
  /** The gateway that made the last round, and how long it rests. */
  readonly by: string
  readonly restMs: number
  readonly state: State | undefined
  /** Set while only some parts are written of the round that ends at the position `until`. */
  readonly unfinished?: { readonly until: number; readonly progress: string } | undefined
}

type Reach = Pick<Mark<unknown>, 'seq' | 'step' | 'at' | 'since'>

export interface Standing<State> extends Mark<State> {
  /** The time of the last entry that was taken. Once caught up, when that was checked. */
  readonly asOf: number
  /** Whether it has taken every entry that was there at the time of asking. */
  readonly isCurrent: boolean
}

interface StoredMark<State> {
  readonly mark: Mark<State>
  readonly version: string
  readonly writtenAt: number
  readonly now: number
}

export class Follower<State> {
  readonly #ledger: Ledger
  readonly #name: string
  readonly #begin: (shard: number, mark: Mark<State>, now: number) => Round<State>
  readonly #log: Log
  readonly #id = randomHex(12)
  readonly #closing = sharedAbortController()
  /** By shard, so that this gateway's own rounds never race. */
  readonly #rounds = new Map<number, Promise<unknown>>()
  readonly #failing = new Set<number>()
  #running: Promise<unknown> | undefined

  constructor(
    ledger: Ledger,
    name: string,
    begin: (shard: number, mark: Mark<State>, now: number) => Round<State>,
    log: Log,
  ) {
    this.#ledger = ledger
    this.#name = `follower/${name}`
    this.#begin = begin
    this.#log = log
  }

  start(): void {
    this.#running ??= Promise.all(Array.from({ length: this.#ledger.shards }, (_, shard) => this.#run(shard)))
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.all([this.#running, ...this.#rounds.values()])
  }

  /** The journal may be trimmed up to here. */
  async position(shard: number): Promise<number> {
    return (await this.#read(shard)).mark.seq
  }

  /**
   * Takes what the journal has now, for a reader who wants to see it. It gives up after `patienceMs`, on a shard
   * that takes no steps, and with `ifCheap` while rounds are costly.
   */
  async catchUp(shard: number, patienceMs: number, ifCheap = false): Promise<Standing<State>> {
    const giveUpAt = performance.now() + patienceMs
    const { last, at, halted } = await this.#ledger.head(shard)
    let stored = await this.#read(shard)
    let mayGoOn = halted === undefined && !(ifCheap && stored.mark.restMs > REST_MS)
    while (mayGoOn && stored.mark.seq < last && !this.#closing.signal.aborted) {
      const hasWorked = await this.#inTurn(shard, () => this.#round(shard, last))
      stored = await this.#read(shard)
      mayGoOn = hasWorked !== undefined && performance.now() < giveUpAt
    }
    const isCurrent = stored.mark.seq >= last
    return { ...stored.mark, asOf: isCurrent ? at : stored.mark.at, isCurrent }
  }

  async #run(shard: number): Promise<void> {
    const { signal } = this.#closing
    while (!signal.aborted) {
      const hasMore = await this.#inTurn(shard, () => this.#round(shard))
      if (!hasMore) await sleep(REST_MS, undefined, { signal, ref: false }).catch(() => {})
    }
  }

  /** Undefined if the round failed. The log hears of each spell once, and the ledger logs its own outages. */
  #inTurn(shard: number, round: () => Promise<boolean>): Promise<boolean | undefined> {
    const turn = Promise.resolve(this.#rounds.get(shard))
      .then(round)
      .catch((err) => {
        if (err instanceof Overtaken) return false
        if (err instanceof LedgerUnavailable || this.#failing.has(shard)) return undefined
        this.#failing.add(shard)
        this.#log.error(
          { err, shard, follower: this.#name },
          'The journal cannot be followed, so it will grow',
        )
        return undefined
      })
    this.#rounds.set(shard, turn)
    return turn
  }

  async #read(shard: number): Promise<StoredMark<State>> {
    const { at, records } = await this.#ledger.read(shard, [this.#name], [])
    const [record] = records
    const first = { seq: 0, step: '', at: 0, since: 0, by: this.#id, restMs: 0, state: undefined }
    const mark = { ...first, ...JSON.parse(record?.value ?? '{}') }
    return { mark, version: record?.version ?? ABSENT, writtenAt: record?.at ?? 0, now: at }
  }

  /** Without `wanted`, it keeps to the rest and leaves the work to the last gateway. True if more is waiting. */
  async #round(shard: number, wanted?: number): Promise<boolean> {
    const { mark: found, version, writtenAt, now } = await this.#read(shard)
    const dueAt = writtenAt + found.restMs + (found.by === this.#id ? 0 : GRACE_MS)
    if (wanted === undefined ? now < dueAt : found.seq >= wanted) return false
    const { first, last, halted } = await this.#ledger.head(shard)
    if (halted !== undefined || last <= found.seq) return false

    // A round cannot be finished once its entries are lost.
    const mark = (found.unfinished?.until ?? first) < first ? { ...found, unfinished: undefined } : found
    const round = this.#begin(shard, mark, now)
    const taken = await this.#feed(shard, round, mark, last)
    if (taken.seq < (mark.unfinished?.until ?? mark.seq + 1)) return false

    const hasMore = taken.seq < last
    let expected = version
    let characters = 0
    for await (const part of round.finish((keys) => this.#readOwn(shard, expected, keys))) {
      // A failover may have taken back entries since they were read. It would take back a part with them.
      if (expected === version && !(await this.#hasEntry(shard, taken))) return false
      for (const { value } of part.writes) characters += value?.length ?? 0
      const restMs = Math.min(LONGEST_REST_MS, Math.ceil(characters / CHARACTERS_PER_MS_OF_REST))
      const next: Mark<State> = part.isLast
        ? { ...taken, by: this.#id, restMs: hasMore ? 0 : restMs, state: part.state }
        : { ...mark, by: this.#id, restMs: 0, unfinished: { until: taken.seq, progress: part.progress } }
      expected = await this.#write(shard, expected, next, part)
      if (this.#closing.signal.aborted) return false
    }
    this.#failing.delete(shard)
    return hasMore
  }

  async #hasEntry(shard: number, { seq, step }: Reach): Promise<boolean> {
    const [entry] = await this.#ledger.journal(shard, { after: seq - 1, limit: 1 })
    return entry?.step === step
  }

  /** The step's guard is not enough: a failover could bring the version back after another's round was read. */
  async #readOwn(shard: number, version: string, keys: readonly string[]): ReturnType<ReadOwn> {
    const [mark, ...records] = (await this.#ledger.read(shard, [this.#name, ...keys], [])).records
    if ((mark?.version ?? ABSENT) !== version) throw new Overtaken()
    return records
  }

  /** Gives the mark's new version. */
  async #write(
    shard: number,
    version: string,
    mark: Mark<State>,
    { writes, indexes }: Part<State>,
  ): Promise<string> {
    const id = randomHex(24)
    const { kind } = await this.#ledger.apply(shard, {
      id,
      from: 0,
      until: NEVER,
      versions: [[this.#name, version]],
      counters: [],
      guards: [],
      moves: [],
      writes: [{ key: this.#name, value: JSON.stringify(mark) }, ...writes],
      indexes,
      entry: undefined,
      durable: false,
    })
    if (kind === 'conflict') throw new Overtaken()
    return id
  }

  /** An unfinished round gets exactly the entries that it had. */
  async #feed(shard: number, round: Round<State>, mark: Mark<State>, last: number): Promise<Reach> {
    const until = mark.unfinished?.until
    let { seq, step, at, since } = mark
    let limit = FIRST_PAGE
    const wantsMore = (): boolean => (until === undefined ? seq < last && !round.isFull : seq < until)
    while (wantsMore() && !this.#closing.signal.aborted) {
      // Pages overlap by an entry, so that a failover between two of them is noticed.
      const isFirst = seq === mark.seq
      const page = await this.#ledger.journal(shard, { after: isFirst ? seq : seq - 1, limit })
      if (!isFirst && page.shift()?.step !== step) return mark
      if (page[0] === undefined) break
      if (page[0].seq > seq + 1) since = page[0].at
      let characters = 0
      for (const entry of page) {
        round.take(entry)
        characters += entry.entry.length
        seq = entry.seq
        step = entry.step
        at = entry.at
        if (seq === until) break
      }
      limit = Math.min(LARGEST_PAGE, 1 + Math.ceil((PAGE_CHARACTERS * page.length) / (characters + 1)))
      // The embedded ledger answers without I/O, and calls must go on being served.
      await nextTurn()
    }
    return { seq, step, at, since }
  }
}
