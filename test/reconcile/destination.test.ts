// A probe or a resend must reach the account that got the first try.

import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { afterAnotherTurn, PROBE, startReconciling } from './rig.ts'

const authorization = {
  by: 'principal.team',
  values: { research: 'Bearer r', sales: 'Bearer s' },
  default: 'Bearer d',
}
const headers = { authorization, 'x-desk': 'desk {principal.desk}' }
const aliceWith = (attributes) => ({
  alice: { attributes: { team: 'research', desk: 'one', ...attributes } },
})
const warnings = ({ logs }) => logs.filter(({ msg }) => /has changed since it was sent/.test(msg))

/** The change comes while the first try is at the upstream, so no turn can come before it. */
async function doubtDuring(store, reconcile, change, upstream = { headers }) {
  const meters = { team_spend: { window: 'total', limit: 50 } }
  const rig = await startReconciling(store, reconcile, {
    upstream,
    meters,
    agents: { ...aliceWith(), bob: {} },
  })
  const resume = rig.bank.pause()
  const doubting = rig.doubt()
  await expect.poll(() => rig.sent().length).toBe(1)
  expect((await rig.gateway.reload({ config: change(rig.config) })).status).toBe(200)
  rig.bank.answerWith(({ method }) => ({ status: method === 'GET' ? 404 : 200 }))
  resume()
  return { ...rig, id: await doubting }
}

const withBank = ({ upstreams }, change) => ({ upstreams: { bank: { ...upstreams.bank, ...change } } })
const withDebit = ({ tools }, change) => ({ tools: { debit: { ...tools.debit, ...change } } })

describe.each(stores)('on $name', (store) => {
  it.each([
    ['team', () => ({ agents: aliceWith({ team: 'sales' }) })],
    ['value in a header', () => ({ agents: aliceWith({ desk: 'two' }) })],
    ['URL', (config) => withBank(config, { url: `${config.upstreams.bank.url}/v2` })],
    ['route', (config) => withDebit(config, { route: 'POST /v2/{account}/debits' })],
  ])('does not resend with another %s, until that is undone', async (_name, change) => {
    const { gateway, config, id, sent, until } = await doubtDuring(store, { resend: '1h' }, change)

    await expect.poll(() => warnings(gateway)).toMatchObject([{ call: id }])
    expect(sent()).toHaveLength(1)

    await gateway.reload({ config })
    await until(id, 'committed')
    expect(sent().map((it) => it.headers.authorization)).toEqual(['Bearer r', 'Bearer r'])
  })

  it("does not refund on another account's 404, warns once, and commits on a 2xx", async () => {
    const reconcile = { probe: PROBE, absent_after: '1ms' }
    const rig = await doubtDuring(store, reconcile, () => ({ agents: { bob: {} } }), {
      headers: { authorization },
    })

    await expect.poll(() => rig.probes().length).toBeGreaterThan(0)
    await afterAnotherTurn(rig.gateway)
    expect((await rig.read(rig.id)).state).toBe('in_doubt')
    expect(await readingOf(rig.gateway.agent('bob'))).toEqual({ committed: 0, held: 5 })

    rig.bank.answerWith(() => ({ status: 200 }))
    await rig.until(rig.id, 'committed')
    expect(warnings(rig.gateway)).toHaveLength(1)
  })

  it('resends with a rotated secret', async () => {
    const rotated = { ...headers, authorization: { ...authorization, values: { research: 'Bearer new' } } }
    const rig = await doubtDuring(store, { resend: '1h' }, (config) => withBank(config, { headers: rotated }))

    await rig.until(rig.id, 'committed')
    expect(rig.sent().map((it) => it.headers.authorization)).toEqual(['Bearer r', 'Bearer new'])
  })

  it('reconciles a call that was released before its tool had a way', async () => {
    const reconcile = { probe: PROBE, absent_after: '1ms' }
    const rig = await doubtDuring(store, undefined, (config) => withDebit(config, { reconcile }))

    expect((await rig.until(rig.id, 'failed')).history.at(-1).cause).toBe('absent')
  })
})
