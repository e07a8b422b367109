// The follower that keeps the totals: spending, readings over time, and ended calls.

import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Retention } from '../config/config.ts'
import { Follower, type Mark, type Part, type ReadOwn, type Round } from '../ledger/follower.ts'
import type { Ledger, ListQuery } from '../ledger/ledger.ts'
import { type BundleSource, named } from '../model/bundle-source.ts'
import { CALL_STATES, isOpen } from '../model/call.ts'
import type { JournalEntry } from '../model/journal.ts'
import { decodeEntry } from '../model/journal-codec.ts'
import { parseKeyedKey } from '../model/keys.ts'
import { type Move, NOTHING, type Reading, type RecordWrite, type StoredEntry } from '../model/step.ts'
import type { Log } from '../telemetry/log.ts'
import { dateAt, monthOf } from './dates.ts'
import { EndedCalls } from './ended-calls.ts'
import { addRow, PageChanges, type Rows } from './pages.ts'
import { addLevel, addSamples, FINEST_SLOT_MS, levelsTable, mergeSamples, type Sample } from './samples.ts'
import { addSpend, expiredSpend, SUMS, type Sum } from './spend.ts'

const MOST_ENTRIES = 200_000
const MOST_KEYS = 20_000
const SEEDED_AT_ONCE = 2000
const ADDED_AT_ONCE = 250
const ENDINGS: ReadonlySet<string> = new Set(CALL_STATES.filter((state) => !isOpen(state)))
/** A page of ids expires with the first call in it, and later ones may be added for a while. */
const IDS_KEPT_LONGER_MS = 3_600_000
const DATE_LENGTH = 10

export interface TotalsState {
  /** The time of the first entry that was taken. */
  readonly began: number
  /** Spending before this month is deleted, and `swept` once none of it is left. */
  readonly keptFrom: string
  readonly swept: boolean
}

/** Of an unfinished round. Its dates stay as they were, or an amount could be put on two of them. */
type Progress = [timezone: string, lastPage: string]

/** What it needs of a gateway. */
interface Host {
  readonly ledger: Ledger
  bundle(): { readonly source: BundleSource }
  settings(): { readonly retention: Retention }
}

export type Totals = Follower<TotalsState>

/** What a round has seen of one key. */
interface Tally {
  readonly samples: Sample[]
  /** By the date, followed by the spender. */
  readonly sums: Rows<Sum>
}

const countOf = (committed: number, held: number): Reading =>
  committed > 0 ? { committed: 1, held: 0 } : { committed: 0, held: held > 0 ? 1 : 0 }

/** What a move on one value of a `distinct` meter adds to the count of values. */
function tallyChange({ committed, held }: Reading, { hold, book }: Move): Pick<Move, 'hold' | 'book'> {
  const [before, after] = [countOf(committed, held), countOf(committed + book, held + hold)]
  return { hold: after.held - before.held, book: after.committed - before.committed }
}

function callsIn({ call, kind }: JournalEntry): number {
  if (call === undefined) return 0
  return kind === 'reversed' ? -1 : 1
}

class TotalsRound implements Round<TotalsState> {
  readonly #core: Host
  readonly #shard: number
  readonly #mark: Mark<TotalsState>
  readonly #now: number
  readonly #timezone: string
  readonly #lastPage: string
  readonly #changes = new PageChanges()
  readonly #tallies = new Map<string, Tally>()
  readonly #ended: EndedCalls
  #first: StoredEntry | undefined
  #entries = 0

  constructor(core: Host, shard: number, mark: Mark<TotalsState>, now: number) {
    this.#core = core
    this.#shard = shard
    this.#mark = mark
    this.#now = now
    const [timezone, lastPage]: Progress = mark.unfinished
      ? JSON.parse(mark.unfinished.progress)
      : [core.bundle().source.timezone, '']
    this.#timezone = timezone
    this.#lastPage = lastPage
    this.#ended = new EndedCalls(this.#changes, now + core.settings().retention.callsMs + IDS_KEPT_LONGER_MS)
  }

  get isFull(): boolean {
    return this.#entries >= MOST_ENTRIES || this.#tallies.size >= MOST_KEYS
  }

  take(stored: StoredEntry): void {
    this.#first ??= stored
    this.#entries += 1
    let entry: JournalEntry
    try {
      entry = decodeEntry(stored)
    } catch {
      // `audit verify` reports it. Stopping here would stop the trimming too.
      return
    }
    if (entry.call !== undefined && ENDINGS.has(entry.kind)) this.#ended.add(entry.call, entry)
    for (const move of entry.moves) this.#takeMove(entry, move)
  }

  #takeMove(entry: JournalEntry, move: Move): void {
    const place = move.tally ?? move.counter
    const counter = entry.counters[place]
    if (!counter?.startsWith('m/')) return
    let tally = this.#tallies.get(counter)
    if (tally === undefined) {
      tally = { samples: [], sums: new Map() }
      this.#tallies.set(counter, tally)
    }

    const { at, readings, detail } = entry
    const { hold, book } =
      move.tally === undefined ? move : tallyChange(readings[move.counter] ?? NOTHING, move)
    const { committed, held } = readings[place] ?? NOTHING
    // A reversal takes nothing from a window that has ended.
    const counted = move.rollingMs > 0 || move.leavesAt > at ? book : 0
    const last = tally.samples.at(-1)
    // An adjustment may move several bookings of one counter.
    const before = entry.call === undefined && move !== entry.moves[0] ? (last?.[1] ?? 0) : committed
    const sample: Sample = [at, Math.max(0, before + counted), Math.max(0, held + hold), counted]
    if (last !== undefined && Math.floor(last[0] / FINEST_SLOT_MS) === Math.floor(at / FINEST_SLOT_MS)) {
      tally.samples[tally.samples.length - 1] = mergeSamples(last, sample)
    } else tally.samples.push(sample)

    if (book === 0 || move.tally !== undefined) return
    const date = dateAt((detail?.effect_at as number | undefined) ?? at, this.#timezone)
    const spender = JSON.stringify([entry.agent, entry.user, entry.tool, detail?.model])
    addRow(tally.sums, date + spender, [book, callsIn(entry)], SUMS)
  }

  async *finish(read: ReadOwn): AsyncGenerator<Part<TotalsState>> {
    if ((this.#first as StoredEntry).seq > this.#mark.seq + 1) await this.#seed()
    await this.#addTallies()
    const parts = this.#changes.merged(read, this.#lastPage)
    for await (const { writes, indexes, moreAfter } of parts) {
      if (moreAfter === undefined) {
        const { state, deletions } = await this.#sweep()
        yield { writes: [...writes, ...deletions], indexes, isLast: true, state }
      } else {
        const progress: Progress = [this.#timezone, moreAfter]
        yield { writes, indexes, isLast: false, progress: JSON.stringify(progress) }
      }
    }
  }

  async #addTallies(): Promise<void> {
    for (const [counter, { samples, sums }] of this.#tallies) {
      const keyed = parseKeyedKey(counter)
      const [at, committed, held] = samples.at(-1) as Sample
      addLevel(this.#changes, this.#levels(keyed.name), keyed, [at, committed, held])
      addSamples(this.#changes, keyed, samples, this.#now)
      for (const [id, sum] of sums) {
        addSpend(this.#changes, keyed, id.slice(0, DATE_LENGTH), id.slice(DATE_LENGTH), sum)
      }
      this.#tallies.delete(counter)
      if (this.#tallies.size % ADDED_AT_ONCE === 0) await nextTurn()
    }
  }

  /** Deletes spending that is past `retention.reports`. */
  async #sweep(): Promise<{ state: TotalsState; deletions: readonly RecordWrite[] }> {
    const old = this.#mark.state ?? { began: (this.#first as StoredEntry).at, keptFrom: '', swept: true }
    const oldest = Math.max(0, this.#now - this.#core.settings().retention.reportsMs)
    const keptFrom = [old.keptFrom, monthOf(dateAt(oldest, this.#timezone))].sort()[1] as string
    const isSwept = old.swept && keptFrom === old.keptFrom
    const expired = isSwept ? undefined : await expiredSpend(this.#core.ledger, this.#shard, keptFrom)
    return {
      state: { began: old.began, keptFrom, swept: expired?.isDone ?? true },
      deletions: expired?.writes ?? [],
    }
  }

  #levels(meter: string): ReturnType<typeof levelsTable> {
    return levelsTable(named(this.#core.bundle().source.meters, meter)?.window, this.#now)
  }

  /** Copies every counter's level, for keys whose entries were trimmed before any follower read them. */
  async #seed(): Promise<void> {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const query: ListQuery = { prefix: 'm/', after, limit: SEEDED_AT_ONCE }
      const counters = await this.#core.ledger.listCounters(this.#shard, query)
      for (const [counter, { committed, held }] of counters) {
        const keyed = parseKeyedKey(counter)
        addLevel(this.#changes, this.#levels(keyed.name), keyed, [this.#now, committed, held])
      }
      this.#changes.bound()
      after = counters[SEEDED_AT_ONCE - 1]?.[0]
      await nextTurn()
    }
  }
}

export function followTotals(core: Host, log: Log): Totals {
  return new Follower(
    core.ledger,
    'totals',
    (shard, mark, now) => new TotalsRound(core, shard, mark, now),
    log,
  )
}
