import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const debit = (agent, amount = 1) => agent.call('debit', { account: 'a', amount })
const policy = `
@id("debit") permit (principal, action == Action::"debit", resource);
@id("large") @approval("finance") forbid (principal, action == Action::"debit", resource) when { context.args.amount > 20 };
@id("read") permit (principal, action == Action::"read", resource) when { principal.scopes.contains("read") };
@id("audit") permit (principal, action == Action::"audit", resource)
when { principal has task && principal.task == "audit" && principal.depth == 2 && principal.id == "alice" };`

describe.each(stores)('on $name', (store) => {
  async function start() {
    const bank = await startUpstream(() => sleep(5))
    const base = bankConfig(bank.url)
    const reading = (name) => ({ upstream: 'bank', route: `GET /${name}` })
    const config = {
      ...base,
      tools: { ...base.tools, read: reading('read'), audit: reading('audit') },
      agents: { ...base.agents, alice: { ...base.agents.alice, scopes: ['holdgate:delegate', 'read'] } },
      approvals: { finance: {} },
    }
    const gateway = await startTestGateway({ store, config, policy })
    async function mint(parent, request = {}) {
      const { status, body } = await parent.post('/v1/tokens', request)
      expect(status, JSON.stringify(body)).toBe(201)
      return { ...gateway.agent('holder', body.token), ...body }
    }
    return { bank, gateway, mint, alice: gateway.agent() }
  }

  it('keeps racing sub-agents under one sub-budget, however many tokens they mint', async () => {
    const { bank, gateway, mint, alice } = await start()
    const other = await gateway.sibling({ child: true })
    const lead = await mint(alice, { limits: { team_spend: 10 } })
    const helpers = await together(6, (n) => mint(lead, n % 2 ? { limits: { team_spend: 1000 } } : {}))
    const all = [
      lead,
      ...helpers,
      ...(await together(6, (n) => mint(helpers[n], { limits: { team_spend: 10 } }))),
    ]

    const answers = await together(130, (n) =>
      debit((n % 2 ? gateway : other).agent('holder', all[n % 13].token)),
    )

    expect(bank.arrivals).toHaveLength(10)
    expect(statusCounts(answers)).toEqual({ 200: 10, 429: 120 })
    expect((await debit(await mint(lead, { limits: { team_spend: 10 } }))).status).toBe(429)
    expect(await readingOf(alice)).toEqual({ committed: 10, held: 0 })
    expect((await debit(alice)).status).toBe(200)
  })

  it("binds a sub-budget by the team's, and gives a failed call back to both", async () => {
    const { bank, mint, alice } = await start()
    const [small, large] = [
      await mint(alice, { limits: { team_spend: 20 } }),
      await mint(alice, { limits: { team_spend: 500 } }),
    ]
    bank.answerNext({ status: 402 })

    const answers = [
      await debit(small, 20),
      await debit(small, 20),
      await debit(large, 20),
      await debit(large, 20),
    ]

    expect(answers.map((answer) => answer.status)).toEqual([402, 200, 200, 429])
    expect((await small.get('/v1/meters')).body.items).toContainEqual(
      expect.objectContaining({ token: small.id, used: 20, limit: 20 }),
    )
  })

  it('cuts a token down to what its parent has', async () => {
    const { bank, gateway, mint, alice } = await start()
    const parent = await mint(alice, {
      task: 'audit',
      tools: ['read', 'audit'],
      scopes: ['holdgate:delegate'],
      ttl: '10m',
    })
    const child = await mint(parent, {
      task: 'other',
      tools: ['debit', 'read', 'audit'],
      scopes: ['read'],
      ttl: '7d',
    })

    expect(child.expires_at).toBe(parent.expires_at)
    expect((await child.get('/v1/tools')).body.items.map((tool) => tool.name)).toEqual(['audit'])
    expect((await debit(child)).status).toBe(403)
    expect((await child.call('read')).status).toBe(403)
    expect((await child.call('audit')).status).toBe(200)
    expect((await child.post('/v1/tokens')).status).toBe(403)
    expect((await gateway.agent('bob').post('/v1/tokens')).status).toBe(403)
    expect((await alice.post('/v1/tokens', { limits: { team_spent: 1 } })).status).toBe(400)
    expect(bank.arrivals.map((arrival) => arrival.path)).toEqual(['/audit'])
  })

  it("shows a token its own and its descendants' calls, and lets it revoke no further", async () => {
    const { mint, alice } = await start()
    const [parent, sibling] = [await mint(alice), await mint(alice)]
    const child = await mint(parent)
    const { id } = await debit(parent)
    const ofChild = await debit(child)

    const statusesOf = (call) =>
      Promise.all(
        [alice, parent, child, sibling].map(async (it) => (await it.get(`/v1/calls/${call}`)).status),
      )
    expect(await statusesOf(id)).toEqual([200, 200, 404, 404])
    expect(await statusesOf(ofChild.id)).toEqual([200, 200, 200, 404])
    expect((await child.delete(`/v1/tokens/${parent.id}`)).status).toBe(404)
    expect((await sibling.delete(`/v1/tokens/${child.id}`)).status).toBe(404)
  })

  it('stops descendants at their next call, on any gateway, when an ancestor is frozen or revoked', async () => {
    const { bank, gateway, mint, alice } = await start()
    const other = await gateway.sibling({ child: true })
    const parent = await mint(alice)
    const child = other.agent('holder', (await mint(parent)).token)
    expect((await debit(child)).status).toBe(200)

    await gateway.operator().patch('/v1/agents/alice', { frozen: true })
    expect((await debit(child)).body.code).toBe('frozen')
    await gateway.operator().patch('/v1/agents/alice', { frozen: false })
    expect((await debit(child)).status).toBe(200)
    expect((await alice.delete(`/v1/tokens/${parent.id}`)).status).toBe(204)
    expect((await debit(child)).status).toBe(401)
    expect((await child.post('/v1/tokens')).status).toBe(401)

    expect(bank.arrivals).toHaveLength(2)
  })

  it('does not release an approved call whose token was revoked meanwhile', async () => {
    const { bank, gateway, mint, alice } = await start()
    const parent = await mint(alice)
    const { id } = await debit(await mint(parent), 30)

    await alice.delete(`/v1/tokens/${parent.id}`)

    expect((await gateway.operator().post(`/v1/calls/${id}/approve`)).body.state).toBe('denied')
    expect(bank.arrivals).toEqual([])
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
  })

  it("dies with its agent's key, and refuses a token with another secret", async () => {
    const { bank, gateway, mint, alice } = await start()
    const helper = await mint(alice)
    const altered = helper.token.replace(/(?<=^.{40})./, (digit) => (digit === '0' ? '1' : '0'))
    expect((await debit(gateway.agent('holder', altered))).status).toBe(401)

    await gateway.reload({
      config: { agents: { alice: { key: 'a-new-key-0123456789abcdef', attributes: { team: 'research' } } } },
    })

    expect((await debit(helper)).status).toBe(401)
    expect(bank.arrivals).toEqual([])
  })
})
