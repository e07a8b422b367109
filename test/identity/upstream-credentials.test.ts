import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const headers = {
  authorization: { by: 'principal.tenant', values: { acme: 'Bearer ${ACME}', globex: 'Bearer ${GLOBEX}' } },
  'x-on-behalf-of': '{principal.user}',
}
const env = { ACME: 'secret-of-acme', GLOBEX: 'secret-of-globex' }
const member = (tenant, user) => ({ tenant, user, attributes: { team: 'research' } })
const agents = {
  ann: member('acme', 'u1'),
  gil: member('globex', 'u2'),
  ivy: member('initech', 'u3'),
  bot: member('acme'),
}
const policy = `
@id("all") permit (principal, action, resource);
@id("large") @approval("finance") forbid (principal, action, resource) when { context.args.amount > 20 };`

describe.each(stores)('on $name', (store) => {
  async function start() {
    const bank = await startUpstream()
    const upstreams = { bank: { url: bank.url, headers } }
    const config = { ...bankConfig(bank.url), upstreams, agents, approvals: { finance: {} } }
    const gateway = await startTestGateway({ store, config, env, policy })
    const debit = (name, amount = 1) =>
      gateway.agent(name).call('debit', { account: name, amount }, { 'x-on-behalf-of': 'boss' })
    const seen = () =>
      bank.arrivals.map(
        ({ path, headers }) => `${path} ${headers.authorization} ${headers['x-on-behalf-of']}`,
      )
    return { gateway, debit, seen }
  }

  it("sends each tenant's calls with its own credential", async () => {
    const { debit, seen } = await start()

    await together(40, (n) => debit(n % 2 ? 'ann' : 'gil'))

    expect(seen().sort()).toEqual([
      ...Array(20).fill('/accounts/ann/debits Bearer secret-of-acme u1'),
      ...Array(20).fill('/accounts/gil/debits Bearer secret-of-globex u2'),
    ])
  })

  it.each(['ivy', 'bot'])('refuses %s, for whom a header has no value, and holds nothing', async (name) => {
    const { gateway, debit, seen } = await start()

    expect((await debit(name)).body.code).toBe('denied')

    expect(seen()).toEqual([])
    expect(await readingOf(gateway.agent(name))).toEqual({ committed: 0, held: 0 })
  })

  it("releases an approved call with its tenant's credential, which is on no record", async () => {
    const { gateway, debit, seen } = await start()
    const { id } = await debit('gil', 30)

    const approved = await gateway.operator().post(`/v1/calls/${id}/approve`)

    expect(seen()).toEqual(['/accounts/gil/debits Bearer secret-of-globex u2'])
    const journal = await gateway.operator().get('/v1/journal?tenant=globex')
    expect(journal.text).toContain(id)
    expect(approved.text + journal.text + JSON.stringify(gateway.logs)).not.toContain('secret-of')
  })
})
