import { describe, expect, it } from 'vitest'
import { client } from '../support/client.ts'
import { bankConfig, keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const policy = `
@id("debits") permit (principal, action == Action::"debit", resource);
@id("large") @approval("finance") @reason("Above 20.")
forbid (principal, action == Action::"debit", resource) when { context.args.amount > 20 };`

const debitOf = (amount) => ({ account: 'a', amount })

async function start(store?) {
  const bank = await startUpstream(() => ({ status: 201, body: '{"id":12345678901234567890}' }))
  const base = bankConfig(bank.url)
  const config = {
    ...base,
    tools: { ...base.tools, close_account: { upstream: 'bank', route: 'DELETE /account' } },
    agents: {
      ...base.agents,
      alice: { ...base.agents.alice, scopes: ['holdgate:report', 'holdgate:delegate'] },
    },
    approvals: { finance: {} },
    facts: { iban: { per: ['args.account'], type: 'string' } },
  }
  const gateway = await startTestGateway({ store, config, policy })
  return { bank, gateway, alice: gateway.agent(), bob: gateway.agent('bob') }
}

describe.each(stores)('on $name', (store) => {
  it('shows a call to its own agent only', async () => {
    const { alice, bob } = await start(store)
    const { id } = await alice.call('debit', debitOf(5))

    const { body, text } = await alice.get(`/v1/calls/${id}`)

    expect(body).toMatchObject({
      id,
      tenant: 'default',
      agent: 'alice',
      tool: 'debit',
      args: debitOf(5),
      state: 'committed',
      rules: ['debits'],
      charges: { team_spend: 5 },
      created_at: expect.stringMatching(/^\d{4}-.*Z$/),
    })
    expect(text).toContain('"response":{"status":201,"body":{"id":12345678901234567890}}')
    expect((await bob.get(`/v1/calls/${id}`)).status).toBe(404)
    expect((await alice.delete(`/v1/calls/${id}`)).body.code).toBe('wrong_state')
  })

  it('answers 202 for a pending call, and a wait ends with its result', async () => {
    const { bank, gateway, alice } = await start(store)

    const pending = await alice.call('debit', debitOf(30))
    expect(pending).toMatchObject({
      status: 202,
      state: 'pending',
      headers: { location: `/v1/calls/${pending.id}` },
    })
    expect(pending.body.awaiting).toEqual([
      { rule: 'large', approval: 'finance', reason: 'Above 20.', quorum: 1, votes: 0 },
    ])
    expect(bank.arrivals).toEqual([])

    const waiting = alice.get(`${pending.headers.location}?wait=1m`)
    await gateway.operator().post(`/v1/calls/${pending.id}/approve`)

    expect((await waiting).body).toMatchObject({ state: 'committed', response: { status: 201 } })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('lets only its own agent cancel a pending call', async () => {
    const { bank, alice, bob } = await start(store)
    const { id } = await alice.call('debit', debitOf(30))

    expect((await bob.delete(`/v1/calls/${id}`)).status).toBe(404)
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 30 })
    expect(await alice.delete(`/v1/calls/${id}`)).toMatchObject({ status: 200, body: { state: 'cancelled' } })

    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
    expect(bank.arrivals).toEqual([])
  })

  it('takes a report of a fact from an agent with the scope', async () => {
    const { alice, bob } = await start(store)
    const report = { key: ['acme'], value: 'DE02' }

    expect((await alice.put('/v1/facts/iban', report)).body).toMatchObject({
      key: ['acme'],
      status: 'uncertain',
    })
    expect((await bob.put('/v1/facts/iban', report)).status).toBe(403)
    expect((await alice.put('/v1/facts/other', report)).status).toBe(404)
    for (const bad of [{ value: 'DE02' }, { ...report, value: 7 }, { ...report, status: 'confirmed' }]) {
      expect((await alice.put('/v1/facts/iban', bad)).status).toBe(400)
    }
  })
})

it('lists only the tools that could be allowed', async () => {
  const { alice } = await start()
  const { items, next } = (await alice.get('/v1/tools')).body
  expect(items).toEqual([{ name: 'debit', input: bankConfig('').tools.debit.input, tags: [] }])
  expect(next).toBeNull()
})

it('explains a limit as problem details', async () => {
  const { alice } = await start()
  for (const amount of [20, 20]) await alice.call('debit', debitOf(amount))

  const { headers, body, id } = await alice.call('debit', debitOf(11))

  expect(headers).toMatchObject({ 'content-type': 'application/problem+json', 'x-should-retry': 'false' })
  expect(body).toMatchObject({
    status: 429,
    code: 'limit_exceeded',
    error: { code: 'limit_exceeded', message: body.detail },
    call: id,
    rules: ['limit:team_spend'],
    meters: { team_spend: { used: 40, charge: 11, after: 51, limit: 50 } },
  })
})

it("refuses every route without an agent's key", async () => {
  const { bank, gateway } = await start()
  const routes = [
    'POST /v1/tools/debit',
    'POST /v1/tools/unknown',
    'POST /proxy/bank/accounts/a/debits',
    'GET /proxy/unknown',
    'GET /v1/tools',
    'GET /v1/meters',
    'GET /v1/calls/x',
    'DELETE /v1/calls/x',
    'PUT /v1/facts/iban',
    'POST /v1/tokens',
    'DELETE /v1/tokens/x',
  ]

  for (const key of [undefined, 'wrong', keyOf('olga')]) {
    for (const route of routes) {
      const { status, headers } = await client(() => gateway.url, key).send(...route.split(' '))
      expect([route, status, headers['www-authenticate']]).toEqual([
        route,
        401,
        expect.stringMatching(/^Bearer/),
      ])
    }
  }
  expect(bank.arrivals).toEqual([])
})

it('answers misses and malformed requests as problems', async () => {
  const { bank, alice } = await start()
  const withKey = (key) => alice.call('debit', debitOf(1), { 'idempotency-key': key })
  const cases = [
    [404, 'no route', alice.get('/v1/nothing')],
    [404, 'constructor', alice.call('constructor')],
    [404, 'call', alice.get('/v1/calls/%ff%00')],
    [404, 'token', alice.delete('/v1/tokens/x')],
    [405, 'Use POST', alice.get('/v1/tools/debit')],
    [405, 'Use GET or DELETE', alice.put('/v1/calls/x', {})],
    [400, 'such as 30s', alice.get('/v1/calls/x?wait=soon')],
    [400, 'Idempotency-Key', withKey('k'.repeat(256))],
    [400, 'Idempotency-Key', withKey('"open')],
    [400, 'Idempotency-Key', withKey('""')],
    [400, 'ttl', alice.post('/v1/tokens', { ttl: '0s' })],
    [400, 'limits', alice.post('/v1/tokens', { limit: { team_spend: 1 } })],
    [400, 'team_spend', alice.post('/v1/tokens', { limits: { team_spend: -1 } })],
  ]

  for (const [status, cause, answer] of cases) {
    expect((await answer).body).toMatchObject({ status, detail: expect.stringContaining(cause) })
  }
  expect((await alice.get('/v1/tools/debit')).headers.allow).toBe('POST')
  expect(bank.arrivals).toEqual([])
})
