import { createHmac } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { debit, startBank } from '../support/live-bank.ts'
import { together } from '../support/tally.ts'
import { type Arrival, startUpstream } from '../support/upstream.ts'

const KEY = Buffer.from('thirty-two bytes of signing key!')
const hookOn = ({ url }, events?) => ({
  url: `${url}/hook`,
  secret: `whsec_${KEY.toString('base64')}`,
  events,
})
const idsOf = (arrivals) => arrivals.map(({ headers }) => headers['webhook-id'])
const outboxOf = (gateway) => () => gateway.core.ledger.range(0, 'outbox', { limit: 10 })

/** Worked out here from the specification, not with the library that signs. */
function expectSigned({ headers, text }: Arrival) {
  const content = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${text}`
  expect(headers['webhook-signature']).toBe(
    `v1,${createHmac('sha256', KEY).update(content).digest('base64')}`,
  )
  expect(Math.abs(Number(headers['webhook-timestamp']) - Date.now() / 1000)).toBeLessThan(300)
}

describe.each(stores)('on $name', (store) => {
  it('posts each kind of event, signed, to the receivers that ask for it', async () => {
    const [all, alerts] = [await startUpstream(), await startUpstream()]
    const config = {
      webhooks: [hookOn(all), hookOn(alerts, ['meter.alert'])],
      agents: { alice: { user: 'Zoë', attributes: { team: 'research' } } },
    }
    const { alice, bank, gateway } = await startBank({ store, config, meter: { alerts: [0.1] } })
    bank.answerNext('reset')

    const calls = [await debit(alice, 30), await debit(alice, 5), await debit(alice, 10)]
    await expect.poll(outboxOf(gateway)).toEqual([])

    expect(Object.fromEntries(all.arrivals.map(({ body }) => [body.type, body.data]))).toMatchObject({
      'call.pending': { call: calls[0].id, user: 'Zoë' },
      'call.in_doubt': { call: calls[1].id },
      'meter.alert': { call: calls[2].id },
    })
    expect(alerts.arrivals).toMatchObject([{ method: 'POST', path: '/hook', body: { type: 'meter.alert' } }])
    for (const arrival of [...all.arrivals, ...alerts.arrivals]) expectSigned(arrival)
  })

  it('tries again with the same id and body after an error, a redirect or a reset', async () => {
    const receiver = await startUpstream()
    receiver.answerNext({ status: 500 }, { status: 307, headers: { location: '/moved' } }, 'reset')
    const { alice, gateway } = await startBank({ store, config: { webhooks: [hookOn(receiver)] } })

    await together(3, (at) => debit(alice, 21 + at))
    await expect.poll(outboxOf(gateway)).toEqual([])

    const tries = receiver.arrivals.map(
      ({ path, headers, text }) => `${path} ${headers['webhook-id']} ${text}`,
    )
    expect(tries).toHaveLength(6)
    expect(new Set(tries).size).toBe(3)
    for (const arrival of receiver.arrivals) expectSigned(arrival)
  })

  it('delivers each event once between two gateways, while another receiver hangs', async () => {
    const [stuck, receiver] = [await startUpstream(() => 'hang'), await startUpstream()]
    const config = { webhooks: [hookOn(stuck), hookOn(receiver)] }
    const { alice, gateway } = await startBank({ store, config, meter: { limit: 1e6 } })
    const other = await gateway.sibling()

    await together(40, (at) => debit(at % 2 ? alice : other.agent(), 21 + at))

    await expect.poll(() => new Set(idsOf(receiver.arrivals)).size).toBe(40)
    expect(receiver.arrivals).toHaveLength(40)
  })

  it('delivers after a restart what was being sent at shutdown', async () => {
    const receiver = await startUpstream()
    receiver.answerNext('hang')
    const { alice, gateway } = await startBank({ store, config: { webhooks: [hookOn(receiver)] } })
    await debit(alice, 30)
    await expect.poll(() => receiver.arrivals).toHaveLength(1)

    await gateway.restart()

    await expect.poll(outboxOf(gateway)).toEqual([])
    const [first, ...again] = idsOf(receiver.arrivals)
    expect(again).toEqual([first])
  })

  it('delivers what a gateway had not delivered when it was killed', async () => {
    const receiver = await startUpstream(() => ({ status: 503 }))
    const { alice, gateway } = await startBank({
      store,
      child: true,
      config: { webhooks: [hookOn(receiver)] },
    })
    const { id } = await debit(alice, 30)
    await expect.poll(() => JSON.stringify(gateway.logs)).toMatch(/A webhook failed/)

    await gateway.kill()
    const refused = receiver.arrivals.length
    receiver.answerWith(() => undefined)
    const next = await gateway.sibling({ child: false })

    // A kill in the middle of a try leaves the event leased for 30 seconds.
    await expect.poll(outboxOf(next), { timeout: 90_000 }).toEqual([])
    expect(receiver.arrivals.slice(refused).at(-1)?.body.data.call).toBe(id)
    expect(new Set(idsOf(receiver.arrivals)).size).toBe(1)
  })
})
