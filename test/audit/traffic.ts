// A gateway with every kind of meter and state, and traffic that takes calls through every part of their life.

import { expect } from 'vitest'
import { bankConfig, type Setup, startTestGateway, type TestGateway } from '../support/gateway.ts'
import { startUpstream, type TestUpstream } from '../support/upstream.ts'

export const RULES = `
@id("all") permit (principal, action, resource);

@id("large") @approval("finance")
forbid (principal, action == Action::"debit", resource) when { context.args.amount > 20 };

@id("low-trust")
forbid (principal, action == Action::"debit", resource)
when { principal.trust < 2 && context.meters.team_spend.after > 400 };

@id("odd") @shadow
forbid (principal, action == Action::"debit", resource) when { context.args.amount == 7 };

@id("verified")
forbid (principal, action == Action::"ship", resource) unless { context.facts.address.status == "confirmed" };`

function richConfig(url: string) {
  const base = bankConfig(url, 500)
  const { debit } = base.tools
  const input = { type: 'object', required: ['account'], properties: { account: { type: 'string' } } }
  const tool = (name: string, more: object) => ({ upstream: 'bank', route: `POST /${name}`, input, ...more })
  const charges = { ...debit.charges, daily: 'args.amount', recent: 'args.amount', payees: 'args.account' }
  return {
    ...base,
    meters: {
      ...base.meters,
      daily: { per: ['principal.id'], window: 'day', alerts: [0.1], limit: 1000 },
      recent: { per: [], window: '1s' },
      payees: { per: ['principal.id'], window: '1h', distinct: true, limit: 4 },
      tries: { per: ['tool'], window: 'hour', counts: 'attempts', limit: 1000 },
      busy: { per: [], window: 'in_flight', limit: 1000 },
      words: { per: [], window: 'total', limit: 25 },
      seats: { per: [], window: 'total', limit: 10 },
    },
    facts: { address: { per: ['args.account'], type: 'string' } },
    approvals: { finance: { quorum: 2 } },
    tools: {
      debit: { ...debit, charges: { ...charges, tries: '1', busy: '1' } },
      book: tool('book', { charges: { seats: '1' } }),
      write: tool('write', { charges: { words: { amount: '10', settle: 'result.words' } } }),
      look: tool('look', { records: { address: 'result.address' } }),
      move: tool('move', { invalidates: ['address'] }),
      ship: tool('ship', {}),
      pay: tool('pay', { charges: { daily: '2', tries: '1' }, reconcile: { resend: '1h' } }),
    },
    agents: {
      alice: { attributes: { team: 'research' }, scopes: ['holdgate:delegate', 'holdgate:report'] },
      bob: { attributes: { team: 'research' } },
    },
    operators: { ...base.operators, fred: { roles: ['finance'] } },
  }
}

export async function startRichGateway(setup: Partial<Setup>) {
  const bank = await startUpstream(() => ({ body: { words: 16, address: 'Rue Élise' } }))
  const config = { ...richConfig(bank.url), ...setup.config }
  return { bank, gateway: await startTestGateway({ policy: RULES, ...setup, config }) }
}

const debit = (gateway: TestGateway, amount: number, agent = 'alice', account = 'a') =>
  gateway.agent(agent).call('debit', { account, amount })

async function races(gateway: TestGateway) {
  const gateways = [gateway, await gateway.sibling()]
  const seats = await Promise.all(
    Array.from({ length: 40 }, (_, n) => gateways[n % 2].agent().call('book', { account: 'a' })),
  )
  expect(seats.filter(({ state }) => state === 'committed')).toHaveLength(10)
  const payees = await Promise.all(
    Array.from({ length: 18 }, (_, n) => debit(gateways[n % 2], 1, 'bob', `p${n % 6}`)),
  )
  expect(payees.filter(({ state }) => state === 'committed')).toHaveLength(12)
  await gateways[1].stop()
}

async function approvals(gateway: TestGateway) {
  const act = async (id: string, action: string, operator = 'olga') =>
    (await gateway.operator(operator).post(`/v1/calls/${id}/${action}`)).body.state
  const [approved, rejected, cancelled, stale] = await Promise.all(
    [21, 22, 23, 24].map((n) => debit(gateway, n)),
  )
  expect([await act(approved.id, 'approve'), await act(approved.id, 'approve', 'fred')]).toEqual([
    'pending',
    'committed',
  ])
  expect(await act(rejected.id, 'reject')).toBe('rejected')
  expect((await gateway.agent().delete(`/v1/calls/${cancelled.id}`)).body.state).toBe('cancelled')
  await act(stale.id, 'approve')
  await gateway.operator().patch('/v1/agents/alice', { frozen: true })
  expect(await act(stale.id, 'approve', 'fred')).toBe('denied')
  expect((await debit(gateway, 1)).body.code).toBe('frozen')
  await gateway.operator().patch('/v1/agents/alice', { frozen: false, trust: 2 })
  expect(await act(approved.id, 'reverse')).toBe('reversed')
}

async function outcomes(gateway: TestGateway, bank: TestUpstream) {
  bank.answerNext({ status: 402 }, { status: 500 }, 'reset', { status: 500 })
  expect((await debit(gateway, 2)).state).toBe('failed')
  for (const outcome of ['committed', 'failed']) {
    const { id } = await debit(gateway, 3, 'alice', 'b')
    expect((await gateway.operator().post(`/v1/calls/${id}/resolve`, { outcome })).body.state).toBe(outcome)
  }
  const { id, state } = await gateway.agent().call('pay', { account: 'a' })
  expect(state).toBe('in_doubt')
  await expect.poll(async () => (await gateway.agent().get(`/v1/calls/${id}`)).body.state).toBe('committed')
  const written = []
  for (let n = 0; n < 2; n++) written.push((await gateway.agent().call('write', { account: 'a' })).state)
  expect(written).toEqual(['committed', 'denied'])
}

async function facts(gateway: TestGateway) {
  const call = async (tool: string) => (await gateway.agent().call(tool, { account: 'a' })).state
  const shipped = [await call('ship')]
  for (const tool of ['look', 'move']) {
    await call(tool)
    shipped.push(await call('ship'))
  }
  await gateway.operator().put('/v1/facts/address', { key: ['a'], value: 'Here' })
  shipped.push(await call('ship'))
  await gateway.agent().put('/v1/facts/address', { key: ['a'], value: 'There' })
  shipped.push(await call('ship'))
  expect(shipped).toEqual(['denied', 'committed', 'denied', 'committed', 'denied'])
}

async function tokens(gateway: TestGateway) {
  const { token, id } = (await gateway.agent().post('/v1/tokens', { limits: { team_spend: 5 } })).body
  const spend = async () =>
    (await gateway.agent('alice', token).call('debit', { account: 'a', amount: 2 })).status
  expect([await spend(), await spend(), await spend()]).toEqual([200, 200, 429])
  await gateway.agent().delete(`/v1/tokens/${id}`)
  expect(await spend()).toBe(401)
}

async function changes(gateway: TestGateway) {
  const limit = (to: number | null) =>
    gateway.operator().put('/v1/meters/team_spend/limit', { key: ['research'], limit: to })
  await limit(1)
  expect((await debit(gateway, 1)).status).toBe(429)
  await gateway.reload({ config: { mode: 'shadow' } })
  expect((await debit(gateway, 30)).status).toBe(200)
  await limit(null)
  await gateway.reload({ config: { mode: 'enforce' }, policy: RULES.replace('> 20', '> 5') })
  expect((await debit(gateway, 7)).state).toBe('pending')
  expect((await debit(gateway, 1, 'alice', 'a\u2028"\n')).state).toBe('committed')
}

export async function mixedTraffic(gateway: TestGateway, bank: TestUpstream) {
  await races(gateway)
  await approvals(gateway)
  await outcomes(gateway, bank)
  await facts(gateway)
  await tokens(gateway)
  await changes(gateway)
}
