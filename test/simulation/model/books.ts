// The model's own books: a list of what each call holds and has booked, added up afresh for every reading.

import type { Reading } from '../../../gateway/model/step.ts'

export interface Cost {
  readonly meter: string
  /** The ledger's name for the counter, so that the two can be compared. */
  readonly counter: string
  readonly amount: number
  /** On a `distinct` meter. */
  readonly value?: string | undefined
  /** When a booking made at that time stops counting. */
  readonly leavesAt: (at: number) => number
  readonly kind: 'effect' | 'attempt' | 'in flight'
  readonly limit: number | undefined
  /** The rule that stands for the limit. */
  readonly rule: string
}

interface Line {
  readonly call: string
  readonly cost: Cost
  /** Absent for a hold. */
  readonly leavesAt?: number
}

const sum = (lines: readonly Line[]): number => lines.reduce((total, { cost }) => total + cost.amount, 0)

export class Books {
  readonly #lines = new Map<string, Line[]>()
  /** Counters changed since this was last cleared. */
  readonly touched = new Set<string>()

  get counters(): string[] {
    return [...this.#lines.keys()]
  }

  /** Replaces all that the call holds. */
  hold(call: string, costs: readonly Cost[]): void {
    this.#strike((line) => line.call === call && line.leavesAt === undefined)
    for (const cost of costs) this.#add({ call, cost })
  }

  book(call: string, costs: readonly Cost[], at: number): void {
    for (const cost of costs) this.#add({ call, cost, leavesAt: cost.leavesAt(at) })
  }

  reverse(call: string): void {
    this.#strike((line) => line.call === call && line.cost.kind === 'effect')
  }

  /** With `except`, that call's own holds are set aside. */
  reading(counter: string, at: number, except?: string): Reading {
    const lines = this.#counting(counter, at, except)
    const booked = lines.filter(({ leavesAt }) => leavesAt !== undefined)
    if (lines[0]?.cost.value === undefined) return { committed: sum(booked), held: sum(lines) - sum(booked) }
    const values = (some: Line[]): number => new Set(some.map(({ cost }) => cost.value)).size
    return { committed: values(booked), held: values(lines) - values(booked) }
  }

  /** What the counter would read in all, with this cost in place of the call's holds. */
  after({ counter, amount, value }: Cost, at: number, call: string): number {
    const { committed, held } = this.reading(counter, at, call)
    const isCounted =
      value !== undefined && this.#counting(counter, at, call).some(({ cost }) => cost.value === value)
    return committed + held + (isCounted ? 0 : amount)
  }

  #counting(counter: string, at: number, except: string | undefined): Line[] {
    const lines = this.#lines.get(counter) ?? []
    return lines.filter(({ call, leavesAt }) => (leavesAt === undefined ? call !== except : at < leavesAt))
  }

  #add(line: Line): void {
    const { counter } = line.cost
    this.#lines.set(counter, [...(this.#lines.get(counter) ?? []), line])
    this.touched.add(counter)
  }

  #strike(isStruck: (line: Line) => boolean): void {
    for (const [counter, lines] of this.#lines) {
      if (!lines.some(isStruck)) continue
      this.#lines.set(
        counter,
        lines.filter((line) => !isStruck(line)),
      )
      this.touched.add(counter)
    }
  }
}
