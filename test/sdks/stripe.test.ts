// The unmodified Stripe SDK, with its retries on, against a mock of the API.

import { Agent } from 'node:http'
import { connect } from 'node:net'
import Stripe from 'stripe'
import { describe, expect, it } from 'vitest'
import { keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const text = { type: 'string' }
const expand = { type: 'array', items: text }
const tool = (route, input) => ({
  upstream: 'stripe',
  route,
  encoding: 'form',
  input: { type: 'object', ...input },
})
const tools = {
  refund: {
    ...tool('POST /v1/refunds', {
      required: ['charge', 'amount'],
      properties: {
        charge: text,
        amount: { type: 'integer' },
        expand,
        metadata: { type: 'object', additionalProperties: text },
      },
    }),
    charges: { refunds: 'args.amount' },
  },
  get_refund: tool('GET /v1/refunds/{id}', { properties: { id: text, expand } }),
}
const policy = `
@id("all") permit (principal, action, resource);
@id("disputed") forbid (principal, action == Action::"refund", resource) when { context.args.charge == "ch_disputed" };
@id("large") @approval("finance") forbid (principal, action == Action::"refund", resource) when { context.args.amount > 500 };`

describe.each(stores)('on $name', (store) => {
  async function start(key = keyOf('alice')) {
    const api = await startUpstream(() => ({ body: { id: 're_1', object: 'refund', status: 'succeeded' } }))
    const upstream = {
      url: api.url,
      listen: '127.0.0.1:0',
      headers: { authorization: 'Bearer sk_test_real' },
    }
    const gateway = await startTestGateway({
      store,
      policy,
      config: {
        upstreams: { stripe: { ...upstream, forward_headers: ['stripe-version'] } },
        meters: { refunds: { window: 'total', limit: 1000 } },
        approvals: { finance: {} },
        tools,
        agents: { alice: {} },
        operators: { olga: { roles: ['finance'] } },
      },
    })
    const { hostname: host, port } = new URL(gateway.addresses.proxies.stripe)
    const tries = []
    // Without keep-alive, each try is one connection.
    const counting = new Agent({ keepAlive: false })
    counting.createConnection = (target) => {
      tries.push(target)
      return connect(Number(port), host)
    }
    const options = { host, port, protocol: 'http', maxNetworkRetries: 2 }
    const counted = new Stripe(key, { ...options, httpAgent: counting })
    return { api, gateway, tries, counted, stripe: new Stripe(key, options) }
  }

  it('sees success as success', async () => {
    const { api, gateway, stripe } = await start()

    const refund = await stripe.refunds.create({
      charge: 'ch_1',
      amount: 300,
      metadata: { why: 'café & more' },
      expand: ['charge'],
    })
    await stripe.refunds.retrieve(refund.id, { expand: ['charge'] })

    expect(refund.status).toBe('succeeded')
    const [created, read] = api.arrivals
    expect(decodeURIComponent(created.text)).toBe(
      'charge=ch_1&amount=300&metadata[why]=café & more&expand[0]=charge',
    )
    expect(created.headers).toMatchObject({
      authorization: 'Bearer sk_test_real',
      'stripe-version': Stripe.API_VERSION,
    })
    expect(decodeURIComponent(read.path)).toBe('/v1/refunds/re_1?expand[0]=charge')
    expect(await readingOf(gateway.agent(), 'refunds')).toEqual({ committed: 300, held: 0 })
  })

  it.each([
    [{ charge: 'ch_disputed', amount: 1 }, 403, 'denied'],
    [{ charge: 'ch_1', amount: 600 }, 403, 'approval_pending'],
    [{ charge: 'ch_1', amount: 1001 }, 429, 'limit_exceeded'],
    [{ charge: 'ch_1' }, 400, 'invalid_arguments'],
  ])('throws for %j, after one try', async (params, statusCode, code) => {
    const { api, tries, counted } = await start()

    await expect(counted.refunds.create(params)).rejects.toMatchObject({ statusCode, code })

    expect(tries).toHaveLength(1)
    expect(api.arrivals).toEqual([])
  })

  it('throws its own error for a wrong key', async () => {
    const { stripe } = await start('sk_test_wrong')
    await expect(stripe.refunds.retrieve('re_1')).rejects.toBeInstanceOf(
      Stripe.errors.StripeAuthenticationError,
    )
  })

  it.each([
    ['reset', 504],
    [
      { status: 500, headers: { 'stripe-should-retry': 'true' }, body: { error: { type: 'api_error' } } },
      500,
    ],
  ])('does not retry a refund in doubt (%#)', async (reply, statusCode) => {
    const { api, tries, counted } = await start()
    api.answerNext(reply)

    await expect(counted.refunds.create({ charge: 'ch_1', amount: 5 })).rejects.toMatchObject({ statusCode })

    expect(tries).toHaveLength(1)
    expect(api.arrivals).toHaveLength(1)
  })

  it('gets the result of an approved refund by repeating its key', async () => {
    const { api, gateway, stripe } = await start()
    const create = () => stripe.refunds.create({ charge: 'ch_1', amount: 600 }, { idempotencyKey: 'order-7' })
    const { headers } = await create().catch((error) => error)

    await gateway.operator().post(`/v1/calls/${headers['holdgate-call']}/approve`)

    expect(await create()).toMatchObject({ id: 're_1' })
    expect(api.arrivals).toHaveLength(1)
  })
})
