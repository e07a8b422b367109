import type { CounterState, IndexName, Step, StepResult, StoredEntry, StoredRecord } from '../model/step.ts'

export const LEDGER_FORMAT = 2

/** How the reason for a halt begins when a restore left it. */
export const RESTORED = 'it was restored from a backup'

export interface Snapshot {
  readonly at: number
  readonly records: readonly (StoredRecord | undefined)[]
  readonly counters: readonly CounterState[]
}

export interface Head {
  readonly at: number
  /** The oldest journal position kept (`last + 1` when there is none), and the newest ever written. */
  readonly first: number
  readonly last: number
  /** Why the shard refuses steps, if it was found to have lost history. */
  readonly halted: string | undefined
  /** Why it refuses new calls although it can be read, as when it is full. */
  readonly refusing?: string | undefined
}

export interface IndexItem {
  readonly key: string
  readonly due: number
}

/** Items are ordered by `due`, then by the key's bytes. */
export interface RangeQuery {
  readonly limit: number
  /** Only items with `due <= dueBy`. */
  readonly dueBy?: number | undefined
  /** Continue past this item, in the direction of travel. */
  readonly after?: IndexItem | undefined
  readonly reverse?: boolean | undefined
}

/** Keys are ordered by their bytes. */
export interface ListQuery {
  readonly prefix: string
  readonly after?: string | undefined
  readonly limit: number
}

export interface JournalQuery {
  readonly limit: number
  /** Continue past this position, in the direction of travel. */
  readonly after?: number | undefined
  readonly reverse?: boolean | undefined
}

/**
 * Keys are well-formed text of at most 1,500 bytes, without NUL. Any method may reject with
 * LedgerUnavailable, and none hangs. A halted shard can be read, but refuses steps, pruning and trimming.
 */
export interface Ledger {
  readonly shards: number
  apply(shard: number, step: Step): Promise<StepResult>
  /** One consistent view, no older than the moment of asking. */
  read(shard: number, records: readonly string[], counters: readonly string[]): Promise<Snapshot>
  /** The idle poll: like a step, it halts the shard if history that this process saw is gone. */
  head(shard: number): Promise<Head>
  range(shard: number, index: IndexName, query: RangeQuery): Promise<IndexItem[]>
  count(shard: number, index: IndexName): Promise<number>
  listRecords(shard: number, query: ListQuery): Promise<[key: string, record: StoredRecord][]>
  listCounters(shard: number, query: ListQuery): Promise<[key: string, counter: CounterState][]>
  journal(shard: number, query: JournalQuery): Promise<StoredEntry[]>
  /**
   * Deletes records that are due in `ended` and `expiring`, and counters with nothing held or booked: up to
   * `limit` of each. Returns how many went in all.
   */
  prune(shard: number, limit: number): Promise<number>
  /** Drops journal entries up to and including this position. */
  trimJournal(shard: number, through: number): Promise<void>
  /** Lifts a halt for every gateway, and journals it in the same operation. False if it was not halted. */
  resume(shard: number, stepId: string, entry: string): Promise<boolean>
  /** A shard of an older format can be read, but takes no change until it is migrated. */
  format(shard: number): Promise<number>
  /** See migration.ts. It is one atomic change, and does nothing the second time. */
  migrate(shard: number): Promise<void>
  close(): Promise<void>
}

export class LedgerUnavailable extends Error {
  override readonly name = 'LedgerUnavailable'
  /** False only when the step provably changed nothing and never will. */
  readonly mayHaveApplied: boolean
  /** What agents are told, since the message may name hosts. */
  summary: string

  constructor(message: string, mayHaveApplied: boolean, cause?: unknown) {
    super(message, { cause })
    this.mayHaveApplied = mayHaveApplied
    this.summary = message
  }

  summarized(summary: string): this {
    this.summary = summary
    return this
  }
}
