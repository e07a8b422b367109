import { expect, it } from 'vitest'
import { bankConfig, startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

const input = { type: 'object', properties: { id: {} } }
const routes = {
  update: 'POST /orders/{id}',
  twin: 'POST /orders/{id}?v=2',
  purge: 'POST /orders/purge',
  first: 'POST /orders/1000',
  accent: 'POST /orders/caf%C3%A9',
  cancel: 'POST /orders/{id}:cancel',
  refund: 'POST /orders/{id}/refunds',
  refund_all: 'POST /orders/all/open/refunds',
  count: 'GET /orders/count',
}

async function start() {
  const bank = await startUpstream()
  const tools = Object.fromEntries(
    Object.entries(routes).map(([name, route]) => [name, { upstream: 'bank', route, input }]),
  )
  tools.elsewhere = { upstream: 'shop', route: 'POST /orders/export', input }
  const upstreams = { bank: { url: bank.url }, shop: { url: bank.url } }
  const gateway = await startTestGateway({
    config: { ...bankConfig(bank.url), meters: {}, upstreams, tools },
  })
  return { bank, alice: gateway.agent() }
}

it("refuses path arguments that make another tool's route", async () => {
  const { bank, alice } = await start()
  const calls = [
    ...['purge', 1000, 'café', '7:cancel', '7/refunds'].map((id) => alice.call('update', { id })),
    alice.call('update', '{"id":1e3}'),
    alice.call('refund', { id: 'all/open' }),
    alice.post('/proxy/bank/orders/7%2Frefunds'),
  ]

  for (const { body, text } of await Promise.all(calls)) {
    expect(body.code).toBe('invalid_arguments')
    expect(text).toContain("another tool's route")
  }
  expect(bank.arrivals).toEqual([])
})

it('allows shared routes, other slashes, the more specific tool, and other methods and upstreams', async () => {
  const { bank, alice } = await start()

  for (const id of ['7', 'a/b', 'count', 'export']) await alice.call('update', { id })
  for (const tool of ['twin', 'cancel', 'refund']) await alice.call(tool, { id: '7' })
  await alice.call('purge')

  expect(bank.arrivals.map(({ path }) => path.replace(/\?.*/, '').replace('/orders/', ''))).toEqual([
    '7',
    'a%2Fb',
    'count',
    'export',
    '7',
    '7:cancel',
    '7/refunds',
    'purge',
  ])
})
