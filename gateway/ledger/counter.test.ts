import fc from 'fast-check'
import { beforeEach, describe, expect, it } from 'vitest'
import { everyStore, move, step } from '../../test/support/ledger.ts'
import { MAX_AMOUNT, type Move, NEVER } from '../model/step.ts'
import type { Ledger } from './ledger.ts'

const START = 1_800_000_000_000

describe.each(everyStore())('counters on $name', (store) => {
  let now: number
  let ledger: Ledger
  beforeEach(async () => {
    now = START
    ledger = await store.create(() => now)
  })
  const change = (key: string, parts: Partial<Move>) =>
    ledger.apply(0, step({ counters: [key, 'tally'], moves: [move(parts)], durable: false }))
  const read = async (key: string) => (await ledger.read(0, [], [key])).counters[0]

  it('drop a booking at its time, and keep a hold', async () => {
    await change('m', { hold: 2, book: 5, leavesAt: START + 100 })
    await change('m', { book: 1, leavesAt: START + 50 })

    now = START + 49
    expect(await read('m')).toMatchObject({ committed: 6, held: 2 })
    now = START + 50
    expect(await read('m')).toEqual({ committed: 5, held: 2, bookings: [[START + 100, 5]] })
    now = START + 100
    expect(await read('m')).toEqual({ committed: 0, held: 2, bookings: [] })
  })

  it('reverse only in the window that was booked, and never below zero', async () => {
    await change('m', { book: 5, leavesAt: START + 100 })
    await change('m', { book: 7, leavesAt: START + 200 })

    await change('m', { hold: -1, book: -9, leavesAt: START + 100 })
    await change('m', { book: -1, leavesAt: START + 150 })
    await change('m', { book: 3, leavesAt: START })

    expect(await read('m')).toEqual({ committed: 7, held: 0, bookings: [[START + 200, 7]] })
  })

  it('are exact up to the largest amount, and stop there', async () => {
    await change('m', { hold: MAX_AMOUNT - 3 })
    await change('m', { book: 2 })
    await change('m', { hold: 5, book: 5 })

    expect(await read('m')).toEqual({ committed: 2, held: MAX_AMOUNT - 2, bookings: [[NEVER, 2]] })
    expect((await change('m', {})).readings[0]).toEqual({ committed: 2, held: MAX_AMOUNT - 2 })
  })

  it('keep a rolling window in at most 101 bookings, by the time of the ledger', async () => {
    for (; now < START + 3000; now += 5) await change('m', { book: 1, rollingMs: 1000 })
    now -= 5

    const { committed, bookings } = await read('m')
    expect(bookings).toHaveLength(101)
    expect(committed).toBe(202)
  })

  it('are pruned once they read zero for good', async () => {
    await change('gave-back', { hold: 1 })
    await change('gave-back', { hold: -1 })
    await change('held', { hold: 1, book: 1, leavesAt: START + 10 })
    await change('total', { book: 1 })
    await change('window', { book: 1, leavesAt: START + 10 })

    expect(await ledger.prune(0, 9)).toBe(1)
    now += 10
    expect(await ledger.prune(0, 9)).toBe(1)
    expect((await ledger.listCounters(0, { prefix: '', limit: 9 })).map(([key]) => key)).toEqual([
      'held',
      'total',
    ])
  })

  it('tally a value as held again when its booking leaves under a hold', async () => {
    await change('x', { hold: 1, book: 1, leavesAt: START + 10, tally: 1 })
    expect(await read('tally')).toMatchObject({ committed: 1, held: 0 })

    now += 10
    await ledger.prune(0, 9)
    expect(await read('tally')).toMatchObject({ committed: 0, held: 1 })
  })

  it('tally exactly what a count of the values gives, through expiry, reversal and pruning', async () => {
    const values = ['w', 'x', 'y', 'z']
    const event = fc.record({
      value: fc.constantFrom(...values),
      hold: fc.integer({ min: -2, max: 1 }),
      book: fc.integer({ min: -2, max: 1 }),
      windows: fc.nat(3),
      wait: fc.nat(4),
    })
    const seen = new Set<string>()
    for (const { value, hold, book, windows, wait } of fc.sample(event, { seed: 7, numRuns: 600 })) {
      await change(value, { hold, book, leavesAt: now - (now % 10) + windows * 10, tally: 1 })
      now += wait
      if (wait === 4) await ledger.prune(0, 9)

      const [tally, ...members] = (await ledger.read(0, [], ['tally', ...values])).counters
      const committed = members.filter((member) => member.committed > 0).length
      const held = members.filter((member) => member.committed === 0 && member.held > 0).length
      expect(tally).toMatchObject({ committed, held })
      seen.add(`${committed},${held}`)
    }
    expect(seen.size).toBeGreaterThan(8)
  })
})
