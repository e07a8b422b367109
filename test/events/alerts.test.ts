import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { debit, startBank } from '../support/live-bank.ts'
import { together } from '../support/tally.ts'

async function alertsOf(operator) {
  const { items } = (await operator.get('/v1/journal?limit=1000')).body
  const events = items.flatMap((entry) => entry.events ?? [])
  return events.filter(({ type }) => type === 'meter.alert').map(({ data }) => data)
}

describe.each(stores)('on $name', (store) => {
  const start = (meter, tool = {}) => startBank({ store, policy: PERMIT_ALL, meter, debit: tool })

  it.each(['effects', 'attempts'])('raises each alert once when %s race on two gateways', async (counts) => {
    const { alice, olga, gateway, amounts } = await start({ alerts: [0.07, 0.5, 1], counts })
    const elsewhere = (await gateway.sibling()).agent()

    await together(120, (at) => debit(at % 2 ? alice : elsewhere, 1))

    expect(amounts()).toHaveLength(100)
    expect(await alertsOf(olga)).toMatchObject(
      [7, 50, 100].map((threshold) => ({ meter: 'team_spend', key: ['research'], threshold, limit: 100 })),
    )
  })

  it('raises none for a hold, and every one that a single call passes', async () => {
    const { alice, olga, bank } = await start({ alerts: [0.5, 0.8] })
    bank.answerNext({ status: 402 }, 'reset')
    await debit(alice, 90)
    const { id } = await debit(alice, 90)
    expect(await alertsOf(olga)).toEqual([])

    await olga.post(`/v1/calls/${id}/resolve`, { outcome: 'committed' })

    expect(await alertsOf(olga)).toMatchObject([0.5, 0.8].map((fraction) => ({ fraction, call: id })))
  })

  it("measures against a key's override", async () => {
    const { alice, olga } = await start({ alerts: [0.8] })
    await olga.put('/v1/meters/team_spend/limit', { key: ['research'], limit: 200 })

    await debit(alice, 159)
    const { id } = await debit(alice, 1)

    expect(await alertsOf(olga)).toMatchObject([{ threshold: 160, limit: 200, call: id }])
  })

  it('counts only new values of a distinct meter', async () => {
    const meter = { alerts: [0.5], limit: 4, distinct: true }
    const { alice, olga } = await start(meter, { charges: { team_spend: 'args.account' } })
    const ids: string[] = []

    for (const account of 'aabbc') ids.push((await alice.call('debit', { account, amount: 1 })).id)

    expect(await alertsOf(olga)).toMatchObject([{ threshold: 2, call: ids[2] }])
  })

  it('watches the holds of an in_flight meter', async () => {
    const { alice, olga } = await start({ alerts: [0.8], window: 'in_flight' })

    await debit(alice, 79)
    const { id } = await debit(alice, 80)

    expect(await alertsOf(olga)).toMatchObject([{ call: id }])
  })
})
