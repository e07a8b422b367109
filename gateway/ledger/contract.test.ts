import { beforeEach, describe, expect, it } from 'vitest'
import { everyStore, move, spend, spent, step, usedAtMost } from '../../test/support/ledger.ts'
import { ABSENT, MAX_AMOUNT, NEVER, type Step } from '../model/step.ts'
import type { Ledger } from './ledger.ts'

const START = 1_800_000_000_000

describe.each(everyStore())('on $name', (store) => {
  let now: number
  let ledger: Ledger
  beforeEach(async () => {
    now = START
    ledger = await store.create(() => now)
  })
  const apply = (parts: Partial<Step>) => ledger.apply(0, step(parts))
  const record = async (key: string) => (await ledger.read(0, [key], [])).records[0]
  const positions = async (query) => (await ledger.journal(0, query)).map(({ seq }) => seq)

  describe('a step', () => {
    it('writes its moves, records, indexes and entry together, with the readings from before', async () => {
      await ledger.apply(0, spend(4))
      const readings = [{ committed: 0, held: 4 }]

      const result = await apply({
        id: 'two',
        counters: ['budget'],
        moves: [move({ hold: -4, book: 3 })],
        writes: [
          { key: 'call', value: 'line one\nline, two' },
          { key: 'claim', value: '' },
        ],
        indexes: [{ index: 'ended', key: 'call', due: 7 }],
        entry: 'settled 😀',
      })

      expect(result).toEqual({ kind: 'applied', seq: 2, at: START, readings })
      expect(await ledger.read(0, ['call', 'claim', 'other'], ['budget'])).toEqual({
        at: START,
        records: [
          { version: 'two', seq: 2, at: START, readings, value: 'line one\nline, two' },
          { version: 'two', seq: 2, at: START, readings: [], value: '' },
          undefined,
        ],
        counters: [{ committed: 3, held: 0, bookings: [[NEVER, 3]] }],
      })
      expect(await ledger.range(0, 'ended', { limit: 5 })).toEqual([{ key: 'call', due: 7 }])
      expect(await ledger.journal(0, { after: 1, limit: 5 })).toEqual([
        { seq: 2, step: 'two', at: START, readings, entry: 'settled 😀' },
      ])
    })

    it('admits exactly 50 of 256 that race for a budget of 50', async () => {
      const results = await Promise.all(Array.from({ length: 256 }, () => ledger.apply(0, spend(1, 50))))

      expect(results.filter(({ kind }) => kind === 'applied')).toHaveLength(50)
      expect(await spent(ledger)).toBe(50)
      expect(await positions({ limit: 99 })).toEqual(Array.from({ length: 50 }, (_, place) => place + 1))
    })

    it.each([
      ['a guard fails', { guards: [usedAtMost(-1)] }],
      ['it is early', { from: START + 1 }],
      ['it is late', { until: START }],
      ['a record is missing', { versions: [['gone', 'v']] }],
    ])('writes nothing when %s', async (_why, parts) => {
      const failing = { ...spend(1), indexes: [{ index: 'pending', key: 'call', due: 1 }], ...parts }

      expect(await ledger.apply(0, failing)).toMatchObject({ kind: 'conflict', at: START })

      expect(await record(failing.writes[0].key)).toBeUndefined()
      expect(await ledger.listCounters(0, { prefix: '', limit: 5 })).toEqual([])
      expect(await ledger.count(0, 'pending')).toBe(0)
      expect(await ledger.head(0)).toEqual({ at: START, first: 1, last: 0, halted: undefined })
    })

    it('tells of every guarded record that changed, and of no other', async () => {
      await apply({ id: 'v1', writes: ['same', 'new'].map((key) => ({ key, value: key })) })

      const versions = Object.entries({ gone: 'v1', same: 'v1', new: ABSENT, never: ABSENT })

      expect((await apply({ versions })).changed).toEqual([
        ['gone', undefined],
        ['new', { version: 'v1', seq: 1, at: START, readings: [], value: 'new' }],
      ])
    })

    it('happens once, and a repeat learns of it even when its guards no longer hold', async () => {
      const once = { ...spend(5, 5), until: START + 1 }
      const [first, twin] = await Promise.all([ledger.apply(0, once), ledger.apply(0, once)])
      now += 1000

      expect(first.kind).toBe('applied')
      expect(twin).toEqual({ ...first, kind: 'repeated' })
      expect(await ledger.apply(0, once)).toEqual(twin)
      expect(await spent(ledger)).toBe(5)
    })

    it('has no position without an entry', async () => {
      expect(await apply({ entry: undefined, writes: [{ key: 'beat', value: '1' }] })).toMatchObject({
        seq: 0,
      })
      expect(await record('beat')).toMatchObject({ seq: 0, value: '1' })
      expect((await ledger.head(0)).last).toBe(0)
    })

    it('fails a guard whose product or partial sum is too large to be exact', async () => {
      await ledger.apply(0, spend(2 ** 52))
      const kindWith = async (...coefficients: number[]) => {
        const terms = coefficients.map((held) => ({ counter: 0, committed: 0, held }))
        return (await apply({ counters: ['budget'], guards: [{ terms, min: 0, max: 0 }] })).kind
      }

      expect(await kindWith(1, -1, 1, -1)).toBe('applied')
      expect(await kindWith(1, 1, -1, -1)).toBe('conflict')
      expect(await kindWith(-1, 2, -1)).toBe('conflict')
    })

    it.each([
      ['a fraction', { counters: ['budget'], moves: [move({ hold: 0.5 })] }],
      ['NaN', { counters: ['budget'], moves: [move({ book: Number.NaN })] }],
      ['too much', { counters: ['budget'], moves: [move({ hold: MAX_AMOUNT + 1 })] }],
      ['no such counter', { moves: [move({ hold: 1 })] }],
      ['a counter named twice', { counters: ['budget', 'budget'] }],
      ['a long key', { writes: [{ key: 'é'.repeat(751), value: '' }] }],
      ['NUL in a key', { versions: [['a\0', ABSENT]] }],
      ['half a surrogate pair', { counters: ['\ud83d'] }],
      ['a comma in its id', { id: 'a,b' }],
    ])('is refused for %s, and its neighbours are not', async (_why, parts) => {
      const results = await Promise.allSettled(
        [spend(1), step(parts), spend(1)].map((s) => ledger.apply(0, s)),
      )

      expect(results[1].reason).toBeInstanceOf(RangeError)
      expect(await spent(ledger)).toBe(2)
    })

    it('may be large', async () => {
      const keys = Array.from({ length: 9000 }, (_, number) => `k${number}`)
      await apply({
        writes: keys.map((key, number) => ({
          key,
          value: number ? key : 'é'.repeat(2_000_000),
          listed: true,
        })),
        indexes: keys.map((key) => ({ index: 'expiring', key, due: 0 })),
      })

      const { records } = await ledger.read(0, keys, [])
      expect(records[0]?.value).toHaveLength(2_000_000)
      expect(records.slice(1).map((one) => one?.value)).toEqual(keys.slice(1))
      expect(await ledger.range(0, 'expiring', { limit: 9999, reverse: true })).toHaveLength(9000)
      expect(await ledger.prune(0, 10_000)).toBe(9000)
      expect(await ledger.listRecords(0, { prefix: '', limit: 1 })).toEqual([])
    })
  })

  it('keeps its time when the clock goes back', async () => {
    now += 500
    await ledger.head(0)
    now -= 400

    expect((await apply({})).at).toBe(START + 500)
  })

  it('lists records by their bytes, until they are deleted', async () => {
    const keys = ['f/B', 'f/a', 'f/～', 'f/😀']
    await apply({ writes: ['g', 'f', ...keys].map((key) => ({ key, value: '1', listed: true })).reverse() })
    await apply({ writes: ['f/a', 'f/hidden'].map((key) => ({ key, value: '2' })) })
    const listed = async (query) =>
      (await ledger.listRecords(0, { prefix: 'f/', ...query })).map(([key]) => key)

    expect(await listed({ limit: 9 })).toEqual(keys)
    expect(await listed({ limit: 2, after: 'f/B' })).toEqual(['f/a', 'f/～'])
    await apply({ writes: [null, '3'].map((value) => ({ key: 'f/a', value })) })
    expect(await listed({ limit: 9, after: 'a' })).toEqual(['f/B', 'f/～', 'f/😀'])
  })

  it('pages an index both ways through equal times, also past an item that is gone', async () => {
    const dues = { z: 1, B: 2, a: 2, c: 2, y: 3, x: NEVER }
    await apply({ indexes: Object.entries(dues).map(([key, due]) => ({ index: 'pending', key, due })) })
    const page = async (query) =>
      (await ledger.range(0, 'pending', { limit: 9, ...query })).map(({ key }) => key).join('')

    expect(await page({})).toBe('zBacyx')
    expect(await page({ dueBy: 2, reverse: true })).toBe('caBz')
    expect(await page({ after: { key: 'a', due: 2 }, limit: 2 })).toBe('cy')
    expect(await page({ after: { key: 'b', due: 2 }, reverse: true })).toBe('aBz')
    await apply({ indexes: [0, null].map((due, place) => ({ index: 'pending', key: 'xz'[place], due })) })
    expect(await page({})).toBe('xBacy')
    expect(await ledger.count(0, 'pending')).toBe(5)
  })

  it('prunes what is due in ended and expiring, a limited number at a time', async () => {
    const places = [
      ['ended', START],
      ['ended', START],
      ['ended', START + 1],
      ['expiring', START],
      ['pending', 0],
    ]
    await apply({
      writes: places.map((_, number) => ({ key: `${number}`, value: '', listed: true })),
      indexes: places.map(([index, due], number) => ({ index, key: `${number}`, due })),
    })

    expect([await ledger.prune(0, 1), await ledger.prune(0, 1), await ledger.prune(0, 1)]).toEqual([2, 1, 0])
    expect((await ledger.listRecords(0, { prefix: '', limit: 9 })).map(([key]) => key)).toEqual(['2', '4'])
    expect(await record('0')).toBeUndefined()
  })

  it('pages and trims the journal, and never reuses a position', async () => {
    await Promise.all(Array.from({ length: 5 }, () => apply({})))

    expect(await positions({ after: 1, limit: 2 })).toEqual([2, 3])
    expect(await positions({ limit: 2, reverse: true })).toEqual([5, 4])
    await ledger.trimJournal(0, 2)
    expect(await positions({ after: 5, limit: 9, reverse: true })).toEqual([4, 3])
    await ledger.trimJournal(0, 99)
    expect(await ledger.head(0)).toMatchObject({ first: 6, last: 5, halted: undefined })
    await apply({})
    expect(await positions({ limit: 9 })).toEqual([6])
  })

  it('has nothing to resume while it is whole, and no shard past its last', async () => {
    expect(await ledger.resume(0, 'resume', 'entry')).toBe(false)
    expect((await ledger.head(0)).last).toBe(0)
    await expect(ledger.apply(1, step())).rejects.toThrow('no shard 1')
    await expect(ledger.head(1)).rejects.toThrow('no shard 1')
  })
})
