import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

const PERMIT = '@id("alice-only") permit (principal == Agent::"alice", action, resource);'
const above = (amount: number, marks: string) =>
  `@id("above-${amount}") ${marks} forbid (principal, action == Action::"debit", resource) when { context.args.amount > ${amount} };`

describe.each(stores)('shadow mode on $name', (store) => {
  async function start(rules: string[], change: object = {}) {
    const bank = await startUpstream()
    const config = { ...bankConfig(bank.url), approvals: { finance: {} }, ...change }
    const gateway = await startTestGateway({ store, config, policy: [PERMIT, ...rules].join('\n') })
    const send = (amount: unknown, agent = 'alice') =>
      gateway.agent(agent).call('debit', { account: 'a', amount })
    async function debit(amount: number, agent = 'alice') {
      const { state, shadow = [] } = (
        await gateway.operator().get(`/v1/calls/${(await send(amount, agent)).id}`)
      ).body
      return [state, ...shadow]
    }
    return { gateway, send, debit, arrived: () => bank.arrivals.map(({ body }) => body.amount) }
  }

  it('records a @shadow rule and does not enforce it, until the mark is removed', async () => {
    const { gateway, debit, arrived } = await start([
      above(5, '@shadow'),
      above(10, '@shadow @approval("finance")'),
      above(20, ''),
    ])

    expect(await debit(5)).toEqual(['committed'])
    expect(await debit(6)).toEqual(['committed', 'above-5'])
    expect(await debit(11)).toEqual(['committed', 'above-5', 'above-10'])
    expect(await debit(21)).toEqual(['denied', 'above-5', 'above-10'])
    expect((await gateway.operator().get('/metrics')).text).toMatch(
      /holdgate_shadow_matches_total\{.*rule="above-5".*\} 3/,
    )

    await gateway.reload({ policy: PERMIT + above(5, '') })
    expect(await debit(7)).toEqual(['denied'])
    expect(arrived()).toEqual([5, 6, 11])
  })

  it('marks exactly the calls that a shadow ceiling would have stopped, in a race', async () => {
    const ceiling =
      '@id("ceiling") @shadow forbid (principal, action, resource) when { context.meters.team_spend.after > 10 };'
    const { debit, arrived } = await start([ceiling])

    const calls = await Promise.all(Array.from({ length: 64 }, () => debit(1)))

    expect(arrived()).toHaveLength(50)
    expect(calls.filter((call) => call.join() === 'committed')).toHaveLength(10)
    expect(calls.filter((call) => call.join() === 'committed,ceiling')).toHaveLength(40)
  })

  it('lets everything through with mode: shadow, counts it, and carries the count into enforcement', async () => {
    const { gateway, debit, arrived } = await start([above(10, '@approval("finance")'), above(20, '')], {
      mode: 'shadow',
    })

    expect(await debit(11)).toEqual(['committed', 'above-10'])
    expect(await debit(1, 'bob')).toEqual(['committed', 'no-permit'])
    expect(await debit(40)).toEqual(['committed', 'above-10', 'above-20', 'limit:team_spend'])
    expect((await gateway.operator().get('/v1/meters')).body.items).toMatchObject([{ used: 52, limit: 50 }])

    await gateway.reload({ config: { mode: 'enforce' } })
    expect(await debit(2)).toEqual(['denied'])
    expect(arrived()).toEqual([11, 1, 40])
  })

  it('still refuses strangers, bad arguments, frozen or untrusted agents, and rules that fail', async () => {
    const overflow =
      '@id("overflow") forbid (principal, action, resource) when { context.args.amount * 9000000000000000 < 0 };'
    const { gateway, send, arrived } = await start([overflow], { mode: 'shadow' })
    const codeOf = async (amount: unknown, agent?: string) => (await send(amount, agent)).body.code

    expect([await codeOf(1, 'mallory'), await codeOf('1'), await codeOf(2000)]).toEqual([
      'unauthenticated',
      'invalid_arguments',
      'policy_error',
    ])
    await gateway.operator().patch('/v1/agents/alice', { frozen: true })
    await gateway.operator().patch('/v1/agents/bob', { trust: 0 })
    expect([await codeOf(1), await codeOf(1, 'bob')]).toEqual(['frozen', 'denied'])
    expect(arrived()).toEqual([])
  })
})
