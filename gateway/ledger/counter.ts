// The arithmetic of counters, with no storage. redis/lua/counter.lua does the same, and must agree.

import { type CounterState, type Guard, MAX_AMOUNT, type Move, type Reading } from '../model/step.ts'
import { rollingLeavesAt } from '../model/windows.ts'

/**
 * On a tally, `amount` counts the values whose last booking leaves then, and `holders` those of them that
 * also have a hold, and so turn from committed to held at that time. Elsewhere `holders` is 0.
 */
type Slot = readonly [leavesAt: number, amount: number, holders: number]

export interface Counter extends Reading {
  /** Soonest to leave first. Their amounts add up to `committed`. */
  readonly slots: readonly Slot[]
}

export const EMPTY_COUNTER: Counter = { committed: 0, held: 0, slots: [] }

/** The counter as it reads at a later time. */
export function counterAt(counter: Counter, at: number): Counter {
  let { committed, held } = counter
  let gone = 0
  for (const [leavesAt, amount, holders] of counter.slots) {
    if (leavesAt > at) break
    committed -= amount
    held += holders
    gone += 1
  }
  return gone === 0 ? counter : { committed, held, slots: counter.slots.slice(gone) }
}

export function readingOf({ committed, held }: Reading): Reading {
  return { committed, held }
}

export function stateOf({ committed, held, slots }: Counter): CounterState {
  return { committed, held, bookings: slots.map(([leavesAt, amount]) => [leavesAt, amount]) }
}

/** From when the counter reads zero if nothing moves it; undefined while a hold depends on it. */
export function idleFrom({ held, slots }: Counter): number | undefined {
  if (held > 0 || slots.some((slot) => slot[2] > 0)) return undefined
  return slots.at(-1)?.[0] ?? 0
}

const room = ({ committed, held }: Counter): number => MAX_AMOUNT - committed - held

function withHold(counter: Counter, change: number): Counter {
  const held = Math.max(0, counter.held + Math.min(change, room(counter)))
  return { committed: counter.committed, held, slots: counter.slots }
}

function withBooking(counter: Counter, leavesAt: number, change: number, holdersChange: number): Counter {
  const before = counter.slots.findLastIndex((slot) => slot[0] <= leavesAt)
  const candidate = counter.slots[before]
  const old = candidate?.[0] === leavesAt ? candidate : undefined
  const oldAmount = old?.[1] ?? 0
  const amount = Math.max(0, oldAmount + Math.min(change, room(counter)))
  const holders = Math.min(amount, Math.max(0, (old?.[2] ?? 0) + holdersChange))
  const fresh: Slot[] = amount > 0 ? [[leavesAt, amount, holders]] : []
  return {
    committed: counter.committed - oldAmount + amount,
    held: counter.held,
    slots: counter.slots.toSpliced(old ? before : before + 1, old ? 1 : 0, ...fresh),
  }
}

/** Counts one value into its tally (`sign` 1) or out of it (-1). */
function withValue(tally: Counter, value: Counter, sign: 1 | -1): Counter {
  const holds = value.held > 0 ? sign : 0
  const last = value.slots.at(-1)
  return last === undefined ? withHold(tally, holds) : withBooking(tally, last[0], sign, holds)
}

/** A step's counters after its moves. They must be given as they read at `at`: see `counterAt`. */
export function applyMoves(counters: readonly Counter[], moves: readonly Move[], at: number): Counter[] {
  const moved = [...counters]
  for (const move of moves) {
    const before = moved[move.counter] as Counter
    const leavesAt = move.rollingMs > 0 ? rollingLeavesAt(at, move.rollingMs) : move.leavesAt
    let after = withHold(before, move.hold)
    if (move.book !== 0 && leavesAt > at) after = withBooking(after, leavesAt, move.book, 0)
    moved[move.counter] = after
    if (move.tally !== undefined) {
      moved[move.tally] = withValue(withValue(moved[move.tally] as Counter, before, -1), after, 1)
    }
  }
  return moved
}

const isExact = (value: number): boolean => Math.abs(value) <= MAX_AMOUNT

export function guardHolds({ terms, min, max }: Guard, readings: readonly Reading[]): boolean {
  let sum = 0
  for (const term of terms) {
    const reading = readings[term.counter] as Reading
    const committed = term.committed * reading.committed
    const held = term.held * reading.held
    const partial = sum + committed
    sum = partial + held
    if (!(isExact(committed) && isExact(held) && isExact(partial) && isExact(sum))) return false
  }
  return min <= sum && sum <= max
}
