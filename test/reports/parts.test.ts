import { describe, expect, it } from 'vitest'
import { LedgerUnavailable } from '../../gateway/ledger/ledger.ts'
import { encodeEntry } from '../../gateway/model/journal-codec.ts'
import { keyedKey } from '../../gateway/model/keys.ts'
import { SpendGroups } from '../../gateway/reports/spend.ts'
import { followTotals } from '../../gateway/reports/totals.ts'
import { everyStore, move, recordingLog, step } from '../support/ledger.ts'

/** Already the next day in Tokyo. */
const NOW = Date.parse('2031-01-15T20:00:00Z')
const KEYS = 5000

/** Books 1 on each of the first keys. */
function book(ledger, keys: number) {
  const steps = Array.from({ length: keys }, (_, n) => {
    const [counters, moves] = [[keyedKey('m', 'spend', 'default', [`account-${n}`])], [move({ book: 1 })]]
    const entry = encodeEntry({ kind: 'committed', counters, moves, writes: [], events: [] })
    return ledger.apply(0, step({ counters, moves, entry, durable: false }))
  })
  return Promise.all(steps)
}

const withMethod = (ledger, replaced, method) =>
  new Proxy(ledger, {
    get: (_, name) => (name === replaced ? method : (ledger[name].bind?.(ledger) ?? ledger[name])),
  })

/** A follower whose steps are listed, and go through `around`. */
function followerOf(ledger, { timezone = 'UTC', around = (apply, _number) => apply() } = {}) {
  const steps = []
  const apply = (shard, its) => around(() => ledger.apply(shard, its), steps.push(its))
  const host = {
    ledger: withMethod(ledger, 'apply', apply),
    bundle: () => ({ source: { timezone, meters: {} } }),
    settings: () => ({ retention: { callsMs: 60_000, reportsMs: 1e10 } }),
  }
  const totals = followTotals(host, recordingLog())
  return { steps, catchUp: () => totals.catchUp(0, 60_000) }
}

/** Its step of this number is never sent, or with `isApplied`, never answered. */
const cutAt =
  (cut: number, isApplied = false) =>
  async (apply, number) => {
    const result = number < cut || isApplied ? await apply() : undefined
    if (number < cut) return result
    throw new LedgerUnavailable('Cut off.', isApplied)
  }

/** How many groups have each amount. */
async function amountsBy(ledger, by) {
  const query = { meter: 'spend', from: '2031-01-01', to: '2031-01-31', today: '2031-01-31', by }
  const groups = new SpendGroups(ledger, query, 1e6)
  await groups.addShard(0, '2031-01-01')
  const counts = {}
  for (const [amount] of groups.sums.values()) counts[amount] = (counts[amount] ?? 0) + 1
  return counts
}

async function expectEachOnce(ledger, twice = 0) {
  const byKey = twice === 0 ? { 1: KEYS } : { 1: KEYS - twice, 2: twice }
  expect(await amountsBy(ledger, ['key'])).toEqual(byKey)
  expect(await amountsBy(ledger, ['key', 'day'])).toEqual(byKey)
  expect(await amountsBy(ledger, ['day'])).toEqual({ [KEYS + twice]: 1 })
}

describe.each(everyStore())('a round over many keys, on $name', ({ create }) => {
  async function booked() {
    const ledger = await create(() => NOW)
    await book(ledger, KEYS)
    return ledger
  }

  it('is written in steps of a bounded size', async () => {
    const ledger = await booked()
    const { steps, catchUp } = followerOf(ledger)

    expect(await catchUp()).toMatchObject({ seq: KEYS, isCurrent: true })
    const sizes = steps.map(({ writes }) => writes.reduce((sum, { value }) => sum + value.length, 0))
    expect(sizes.length).toBeGreaterThan(2)
    expect(Math.max(...sizes)).toBeLessThan(600_000)
    await expectEachOnce(ledger)
  })

  it.each([
    [2, false],
    [2, true],
    [3, false],
  ])('is finished by another gateway if step %i fails (applied: %s)', async (cut, isApplied) => {
    const ledger = await booked()
    const first = await followerOf(ledger, { around: cutAt(cut, isApplied) }).catchUp()
    await book(ledger, 700)

    expect(first).toMatchObject({ seq: 0, isCurrent: false, unfinished: { until: KEYS } })
    expect(await followerOf(ledger).catchUp()).toMatchObject({ seq: KEYS + 700, isCurrent: true })
    await expectEachOnce(ledger, 700)
  })

  it('keeps its dates if the time zone changes before it is finished', async () => {
    const ledger = await booked()
    await followerOf(ledger, { around: cutAt(2) }).catchUp()
    await followerOf(ledger, { timezone: 'Asia/Tokyo' }).catchUp()

    await expectEachOnce(ledger)
    expect(await ledger.listRecords(0, { prefix: 'spend/2031-01-16', limit: 1 })).toEqual([])
  })

  it('counts once when three gateways race for it', async () => {
    const ledger = await booked()
    await Promise.all([1, 2, 3].map(() => followerOf(ledger).catchUp()))

    await expectEachOnce(ledger)
  })

  // A failover could take the other's step back, and then this one's guard would hold.
  it("sends nothing that it built on another gateway's round", async () => {
    const ledger = await booked()
    const journal = async (...args) => {
      await followerOf(ledger).catchUp()
      return ledger.journal(...args)
    }
    const late = followerOf(withMethod(ledger, 'journal', journal))

    expect(await late.catchUp()).toMatchObject({ seq: KEYS, isCurrent: true })
    expect(late.steps).toEqual([])
  })

  it('says how far it has read by the time of its last entry, and not of its last step', async () => {
    let now = NOW
    const ledger = await create(() => now)
    await book(ledger, 1)
    await followerOf(ledger).catchUp()
    now += 1000
    await book(ledger, KEYS)

    expect(await followerOf(ledger, { around: cutAt(2) }).catchUp()).toMatchObject({
      asOf: NOW,
      isCurrent: false,
    })
  })

  it('is given up if its entries are lost, and says that something is missing', async () => {
    const ledger = await booked()
    await followerOf(ledger, { around: cutAt(2) }).catchUp()
    await ledger.trimJournal(0, KEYS)
    await book(ledger, 1)

    expect(await followerOf(ledger).catchUp()).toMatchObject({ seq: KEYS + 1, since: NOW, isCurrent: true })
  })
})
