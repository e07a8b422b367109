// Every counter as the journal's moves add up, whatever readings its entries claim.

import { applyMoves, type Counter, counterAt, EMPTY_COUNTER, idleFrom } from '../../ledger/counter.ts'
import { type BundleSource, named } from '../../model/bundle-source.ts'
import type { JournalEntry } from '../../model/journal.ts'
import { NEVER, NOTHING, type Reading } from '../../model/step.ts'
import { calendarSpan, rollingLeavesAt } from '../../model/windows.ts'
import type { Witness } from './report.ts'

const FIRST_SWEEP = 50_000

export const isSameReading = (a: Reading, b: Reading): boolean =>
  a.committed === b.committed && a.held === b.held

export const readingText = ({ committed, held }: Reading): string => `${committed} committed and ${held} held`

export class Counters {
  /** Whether the run began with the ledger, so that a counter never moved is zero. */
  readonly #isWhole: boolean
  readonly #known = new Map<string, Counter>()
  /** Rolling counters first met with bookings in them, and when the last of those will have left. */
  readonly #blindUntil = new Map<string, number>()
  /** How far off each counter was when last reported, so that one fault is one finding. */
  readonly #drifts = new Map<string, string>()
  #sweepAt = FIRST_SWEEP

  constructor(isWhole: boolean) {
    this.#isWhole = isWhole
  }

  keys(): string[] {
    return [...this.#known.keys()]
  }

  /** Undefined if it depends on entries that are gone. */
  reading(key: string, at: number): Reading | undefined {
    const counter = this.#known.get(key) ?? (this.#isWhole ? EMPTY_COUNTER : undefined)
    return counter === undefined || at < (this.#blindUntil.get(key) ?? 0) ? undefined : counterAt(counter, at)
  }

  /** Compares the readings that an entry claims, and learns from them where the run has a trimmed start. */
  meet(entry: JournalEntry, meters: BundleSource['meters'], witness: Witness): void {
    for (const [place, key] of entry.counters.entries()) {
      const claimed = entry.readings[place] ?? NOTHING
      if (!this.#isWhole && !this.#known.has(key)) this.#adopt(key, claimed, entry.at, meters)
      const reading = this.reading(key, entry.at)
      if (reading === undefined)
        witness.tally('Readings taken on trust, as they depend on entries that are gone')
      else if (this.isNewDrift(key, claimed, reading)) {
        witness.find(
          'meter',
          `${key} read ${readingText(claimed)}, but its entries add up to ${readingText(reading)}.`,
        )
      }
    }
  }

  isNewDrift(key: string, claimed: Reading, reading: Reading): boolean {
    if (isSameReading(claimed, reading)) return false
    const drift = `${claimed.committed - reading.committed},${claimed.held - reading.held}`
    if (this.#drifts.get(key) === drift) return false
    this.#drifts.set(key, drift)
    return true
  }

  move({ counters, moves, at }: JournalEntry): void {
    if (moves.length === 0) return
    const before = counters.map((key) => counterAt(this.#known.get(key) ?? EMPTY_COUNTER, at))
    for (const [place, counter] of applyMoves(before, moves, at).entries()) {
      const key = counters[place] as string
      if (counter !== before[place] && (this.#isWhole || this.#known.has(key))) this.#known.set(key, counter)
    }
  }

  /** Forgets counters that read zero, as the ledger does. */
  sweep(at: number): void {
    if (this.#known.size < this.#sweepAt) return
    for (const [key, counter] of this.#known) {
      if ((idleFrom(counterAt(counter, at)) ?? NEVER) > at || (this.#blindUntil.get(key) ?? 0) > at) continue
      this.#known.delete(key)
      this.#blindUntil.delete(key)
    }
    this.#sweepAt = Math.max(FIRST_SWEEP, this.#known.size * 2)
  }

  /** A reading does not say when its bookings leave. The meter's window may. */
  #adopt(key: string, { committed, held }: Reading, at: number, meters: BundleSource['meters']): void {
    const meter = key.startsWith('m/') ? named(meters, key.slice(2, key.indexOf('/', 2))) : undefined
    const window = meter?.distinct ? undefined : meter?.window
    if (committed > 0 && window === undefined) return
    if (committed > 0 && window?.kind === 'rolling') this.#blindUntil.set(key, rollingLeavesAt(at, window.ms))
    const leavesAt =
      window?.kind === 'calendar'
        ? calendarSpan(at, window.unit, window.timezone).until
        : (this.#blindUntil.get(key) ?? NEVER)
    this.#known.set(key, { committed, held, slots: committed > 0 ? [[leavesAt, committed, 0]] : [] })
  }
}
