// The state moves between a call's arrival and its last vote.

import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { approve, debit, FORBID_DEBITS, NEEDS_APPROVAL, startBank, toolWith } from '../support/live-bank.ts'
import { readingOf } from '../support/tally.ts'

const RULES = `${NEEDS_APPROVAL}
@id("verified") forbid (principal, action == Action::"debit", resource)
unless { context.facts.kyc has value && context.facts.kyc.value == "passed" };
@id("trusted") forbid (principal, action == Action::"debit", resource) when { principal.trust < 2 };`

const alice = { trust: 2, scopes: ['holdgate:report'], attributes: { team: 'research' } }
const kyc = (value) => ({ key: ['a'], value })
const refusal = (code) => ({ refusal: { code } })

const CHANGES = {
  'its agent was frozen': [({ olga }) => olga.patch('/v1/agents/alice', { frozen: true }), refusal('frozen')],
  'its tool was frozen': [({ olga }) => olga.patch('/v1/tools/debit', { frozen: true }), refusal('frozen')],
  'its tenant was frozen': [
    ({ olga }) => olga.patch('/v1/tenants/default', { frozen: true }),
    refusal('frozen'),
  ],
  'its agent lost trust': [
    ({ olga }) => olga.patch('/v1/agents/alice', { trust: 1 }),
    { rules: ['trusted'] },
  ],
  'its limit was lowered': [
    ({ olga }) => olga.put('/v1/meters/team_spend/limit', { key: ['research'], limit: 29 }),
    { rules: ['limit:team_spend'] },
  ],
  'its tool was forbidden': [
    ({ gateway }) => gateway.reload({ policy: RULES + FORBID_DEBITS }),
    { rules: ['closed'] },
  ],
  'its rule was tightened': [
    ({ gateway }) => gateway.reload({ policy: RULES.replace('trust < 2', 'trust < 3') }),
    { rules: ['trusted'] },
  ],
  'its fact changed': [({ olga }) => olga.put('/v1/facts/kyc', kyc('failed')), { rules: ['verified'] }],
  'its fact was contradicted': [
    ({ alice }) => alice.put('/v1/facts/kyc', kyc('failed')),
    { rules: ['verified'] },
  ],
  'its key was replaced': [
    ({ gateway }) => gateway.reload({ config: { agents: { alice: { ...alice, key: 'k'.repeat(32) } } } }),
    refusal('unauthenticated'),
  ],
} as const

describe.each(stores)('on $name', (store) => {
  it.each(Object.keys(CHANGES))('releases nothing after %s, and gives the hold back', async (name) => {
    const [change, ending] = CHANGES[name]
    const config = { agents: { alice }, facts: { kyc: { per: ['args.account'] } } }
    const rig = await startBank({ store, policy: RULES, config })
    // The gateway that takes the vote has seen the old state, and is not told of the change.
    const other = await rig.gateway.sibling()
    const held = async () => (await rig.olga.get('/v1/meters?meter=team_spend')).body.items[0]?.held ?? 0
    await rig.olga.put('/v1/facts/kyc', kyc('passed'))
    const { id } = await debit(other.agent(), 30)
    expect(await held()).toBe(30)

    expect((await change(rig)).status).toBe(200)

    expect((await approve(other.operator(), id)).body).toMatchObject({ state: 'denied', ...ending })
    expect(rig.amounts()).toEqual([])
    expect(await held()).toBe(0)
  })

  it('releases nothing after closing time', async () => {
    const policy = `${NEEDS_APPROVAL}
      @id("review") @approval("finance") forbid (principal, action == Action::"trade", resource);
      @id("hours") forbid (principal, action == Action::"trade", resource)
      when { context.time.now.durationSince(datetime("1970-01-01")).toSeconds() >= context.args.closes };`
    const tools = toolWith('trade', { closes: 'integer' }, { charges: { team_spend: 30 } })
    const { alice, olga, bank } = await startBank({ store, policy, tools })
    const trade = () => alice.call('trade', { closes: Math.floor(Date.now() / 1000) + 2 })
    await expect.poll(async () => (await trade()).state).toBe('pending')
    const [{ id, args }] = (await olga.get('/v1/calls?state=pending')).body.items
    await expect.poll(() => Date.now()).toBeGreaterThan(args.closes * 1000)

    expect((await approve(olga, id)).body).toMatchObject({ state: 'denied', rules: ['hours'] })
    expect(bank.arrivals).toEqual([])
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
  })

  it('with hold: false, releases nothing after others used up the budget', async () => {
    const config = { approvals: { finance: { hold: false } } }
    const { alice, bob, olga, amounts } = await startBank({ store, config })
    const { id } = await debit(alice, 90)
    expect((await debit(bob, 20)).status).toBe(200)

    expect((await approve(olga, id)).body).toMatchObject({ state: 'denied', rules: ['limit:team_spend'] })
    expect(amounts()).toEqual([20])
    expect(await readingOf(alice)).toEqual({ committed: 20, held: 0 })
  })

  it('with hold: false, releases only as many approved calls as fit', async () => {
    const config = { approvals: { finance: { hold: false } } }
    const { alice, bob, olga, amounts } = await startBank({ store, config })
    const calls = [await debit(alice, 60), await debit(bob, 60)]

    const votes = await Promise.all(calls.map(({ id }) => approve(olga, id)))

    expect(votes.map(({ body }) => body.state).sort()).toEqual(['committed', 'denied'])
    expect(amounts()).toEqual([60])
  })

  it('with hold: true, keeps its capacity from other traffic', async () => {
    const { alice, bob, olga, amounts } = await startBank({ store })
    const { id } = await debit(alice, 90)

    expect([(await debit(bob, 11)).status, (await debit(bob, 10)).status]).toEqual([429, 200])
    expect((await approve(olga, id)).body.state).toBe('committed')
    expect(amounts()).toEqual([10, 90])
    expect(await readingOf(alice)).toEqual({ committed: 100, held: 0 })
  })

  it('with hold: true, releases nothing after a real cost above its estimate used up the budget', async () => {
    const charges = { team_spend: { amount: 'args.amount', settle: 'result.cost' } }
    const { alice, bob, olga, bank, amounts } = await startBank({ store, debit: { charges } })
    const { id } = await debit(alice, 90)
    bank.answerNext({ body: { cost: 50 } })
    await debit(bob, 10)

    expect((await approve(olga, id)).body).toMatchObject({ state: 'denied', rules: ['limit:team_spend'] })
    expect(amounts()).toEqual([10])
    expect(await readingOf(alice)).toEqual({ committed: 50, held: 0 })
  })

  it.each([
    { spent: 20, state: 'denied', sales: 20, sent: [20] },
    { spent: 10, state: 'committed', sales: 40, sent: [10, 30] },
  ])('charges the team that the agent has moved to: $state', async ({ spent, state, sales, sent }) => {
    const inTeam = (team) => ({ attributes: { team } })
    const config = { agents: { alice: inTeam('research'), bob: inTeam('sales'), carl: inTeam('research') } }
    const { alice, bob, olga, gateway, amounts } = await startBank({ store, config, meter: { limit: 40 } })
    const { id } = await debit(alice, 30)
    await debit(bob, spent)
    await gateway.reload({ config: { agents: { ...config.agents, alice: inTeam('sales') } } })

    expect((await approve(olga, id)).body.state).toBe(state)
    expect(amounts()).toEqual(sent)
    expect(await readingOf(gateway.agent('carl'))).toEqual({ committed: 0, held: 0 })
    expect(await readingOf(bob)).toEqual({ committed: sales, held: 0 })
  })
})
