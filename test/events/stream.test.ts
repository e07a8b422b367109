import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { approve, debit, startBank } from '../support/live-bank.ts'
import { listen } from './listen.ts'

const callsIn = (events) => events.map(({ data }) => data.call)

describe.each(stores)('on $name', (store) => {
  it("streams another gateway's pending calls, doubts and alerts, in order and without arguments", async () => {
    const config = { approvals: { finance: { quorum: 2 } } }
    const { alice, olga, gateway, bank } = await startBank({ store, config, meter: { alerts: [0.1] } })
    const { events } = await listen(await gateway.sibling())
    bank.answerNext('reset')

    const pending = await debit(alice, 30)
    await approve(olga, pending.id)
    const [doubtful, alerting] = [await debit(alice, 5), await debit(alice, 10)]

    await expect.poll(() => callsIn(events)).toEqual([pending.id, doubtful.id, alerting.id])
    expect(events.map(({ type }) => type)).toEqual(['call.pending', 'call.in_doubt', 'meter.alert'])
    expect(events[0].data).toEqual({
      tenant: 'default',
      call: pending.id,
      agent: 'alice',
      tool: 'debit',
      rules: ['large-debit'],
      awaiting: [
        { rule: 'large-debit', approval: 'finance', quorum: 2, reason: 'Debits above 20 need finance.' },
      ],
      expires_at: pending.body.expires_at,
    })
  })

  it('goes on after Last-Event-ID, through a restart, with nothing lost or repeated', async () => {
    const { alice, gateway } = await startBank({ store })
    const before = await listen(gateway)
    await debit(alice, 21)
    await expect.poll(() => before.events).toHaveLength(1)

    await gateway.restart()
    await expect.poll(before.hasEnded).toBe(true)
    const missed = await debit(alice, 22)
    const { events } = await listen(gateway, { after: before.events[0].id })
    const live = await debit(alice, 23)

    await expect.poll(() => callsIn(events)).toEqual([missed.id, live.id])
  })

  it('reports a gap for a place that the journal lacks, and refuses a bad id or type', async () => {
    const { gateway } = await startBank({ store })

    const { events } = await listen(gateway, { after: '999999' })

    await expect.poll(() => events).toMatchObject([{ type: 'gap' }])
    expect((await listen(gateway, { after: 'yesterday' })).status).toBe(400)
    expect((await listen(gateway, { query: '?types=call.pendng' })).status).toBe(400)
  })

  it("keeps to the operator's tenant and to the types asked for", async () => {
    const inTenant = (tenant) => ({ tenant, attributes: { team: 'research' } })
    const config = {
      agents: { alice: inTenant('default'), gus: inTenant('globex') },
      operators: { olga: { roles: ['admin'] }, gail: { roles: ['finance'], tenant: 'globex' } },
    }
    const { alice, gateway, bank } = await startBank({ store, config })
    const own = await listen(gateway, { as: 'gail' })
    const doubts = await listen(gateway, { query: '?types=call.in_doubt' })
    const activity = await listen(gateway, { as: 'gail', query: '?types=activity' })
    bank.answerWith(() => 'reset')

    await debit(alice, 30)
    const doubtful = await debit(alice, 1)
    const theirs = await debit(gateway.agent('gus'), 30)

    await expect.poll(() => callsIn(own.events)).toEqual([theirs.id])
    await expect.poll(() => callsIn(doubts.events)).toEqual([doubtful.id])
    await expect.poll(() => activity.events.map(({ data }) => data)).toEqual([{ pending: 1 }])
  })

  it('ends the stream of an operator who is removed on another gateway', async () => {
    const { gateway, config } = await startBank({ store })
    const { hasEnded } = await listen(await gateway.sibling(), { as: 'fred' })

    await gateway.reload({ config: { operators: { olga: config.operators.olga } } })

    await expect.poll(hasEnded).toBe(true)
  })
})
