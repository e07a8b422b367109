import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { debit, journalOf, startBank, toolWith } from '../support/live-bank.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'

const LOW_TRUST = `${PERMIT_ALL}
@id("low-trust") forbid (principal, action, resource) when { principal.trust < 2 && context.args.amount > 5 };`

const inTeam = (team, tenant = 'default') => ({ tenant, attributes: { team } })
const agents = { alice: inTeam('research'), bob: inTeam('sales'), gus: inTeam('research', 'globex') }
const setLimit = (operator, limit) =>
  operator.put('/v1/meters/team_spend/limit', { key: ['research'], limit })

describe.each(stores)('on $name', (store) => {
  const start = (setup = {}) => startBank({ store, policy: PERMIT_ALL, config: { agents }, ...setup })

  it('binds a trust level on another gateway at once, until it is removed', async () => {
    const { olga, gateway, amounts } = await start({ policy: LOW_TRUST })
    const alice = (await gateway.sibling()).agent()
    const statusesAt = async (trust) => {
      await olga.patch('/v1/agents/alice', { trust })
      return [(await debit(alice, 1)).status, (await debit(alice, 10)).status]
    }

    expect(await statusesAt(2)).toEqual([200, 200])
    expect(await statusesAt(0)).toEqual([403, 403])
    expect(await statusesAt(null)).toEqual([200, 403])
    expect(amounts()).toEqual([1, 10, 1])
    expect(await journalOf(olga, 'agent')).toMatchObject(
      [2, 0, null].map((trust) => ({ agent: 'alice', by: 'olga', detail: { trust } })),
    )
  })

  it.each([
    ['agent', '/v1/agents/alice', [403, 403, 200, 200]],
    ['tool', '/v1/tools/debit', [403, 200, 403, 403]],
    ['tool', '/v1/tools/debit?tenant=globex', [200, 200, 200, 403]],
    ['tenant', '/v1/tenants/default', [403, 403, 403, 200]],
  ])('freezes the %s at %s and nothing else, until it is lifted', async (kind, path, expected) => {
    const { alice, bob, olga, gateway, bank } = await start({ tools: toolWith('ping', {}) })
    const tryAll = () =>
      Promise.all([debit(alice, 1), alice.call('ping'), debit(bob, 1), debit(gateway.agent('gus'), 1)])

    expect((await olga.patch(path, { frozen: true })).body).toMatchObject({ frozen: true, in_flight: [] })
    const answers = await tryAll()

    expect(answers.map(({ status }) => status)).toEqual(expected)
    expect(answers.find(({ status }) => status === 403).body.code).toBe('frozen')
    expect(bank.arrivals).toHaveLength(statusCounts(answers)[200])
    await olga.patch(path, { frozen: false })
    expect(statusCounts(await tryAll())).toEqual({ 200: 4 })
    expect(await journalOf(olga, kind)).toMatchObject(
      [true, false].map((frozen) => ({ by: 'olga', detail: { frozen } })),
    )
  })

  it('does not take a misspelt name for a freeze that worked', async () => {
    const { olga } = await start()

    for (const path of ['agents/alcie', 'tools/debti', 'tenants/globx', 'agents/gus?tenant=default']) {
      expect((await olga.patch(`/v1/${path}`, { frozen: true })).status, path).toBe(404)
    }
  })

  it('does not take a misspelt tenant for a freeze or a limit that worked', async () => {
    const { olga } = await start()

    const answers = [
      await olga.patch('/v1/tools/debit?tenant=globx', { frozen: true }),
      await olga.put('/v1/meters/team_spend/limit?tenant=globx', { key: ['research'], limit: 0 }),
    ]

    const refused = { status: 404, body: { detail: 'There is no tenant named "globx".' } }
    expect(answers).toMatchObject([refused, refused])
  })

  it("names a frozen agent's calls in flight on other gateways, and drains them", async () => {
    const { bob, olga, gateway, bank } = await start()
    const alice = (await gateway.sibling()).agent()
    const resume = bank.pause()
    const running = Promise.all([debit(alice, 1), debit(bob, 2)])
    await expect.poll(() => bank.arrivals.length).toBe(2)

    const impatient = await olga.patch('/v1/agents/alice?wait=50ms', { frozen: true })
    const draining = olga.patch('/v1/agents/alice?wait=60s', { frozen: true })
    await expect.poll(() => journalOf(olga, 'agent')).toHaveLength(2)
    resume()

    expect((await draining).body.in_flight).toEqual([])
    expect(await readingOf(alice)).toEqual({ committed: 1, held: 0 })
    expect(impatient.body.in_flight).toEqual([(await running)[0].id])
  })

  it("stops a call that was waiting for the upstream's concurrency when the freeze came", async () => {
    const { alice, bob, olga, gateway, bank, amounts } = await start()
    await gateway.reload({ config: { upstreams: { bank: { url: bank.url, concurrency: 1 } } } })
    const resume = bank.pause()
    const first = debit(bob, 1)
    await expect.poll(amounts).toEqual([1])
    const queued = debit(alice, 2)

    await olga.patch('/v1/agents/alice', { frozen: true })
    resume()

    expect([(await first).status, (await queued).body.code]).toEqual([200, 'frozen'])
    expect(amounts()).toEqual([1])
  })

  it("overrides one key's limit, up or down, until it is removed", async () => {
    const { bob, olga, gateway, amounts } = await start()
    const alice = (await gateway.sibling()).agent()

    expect((await setLimit(olga, 150)).body).toMatchObject({ limit: 150, overridden: true })
    const raised = [await debit(alice, 120), await debit(bob, 120), await debit(gateway.agent('gus'), 120)]
    expect(raised.map(({ status }) => status)).toEqual([200, 429, 429])
    await setLimit(olga, 121)
    expect([(await debit(alice, 2)).status, (await debit(alice, 1)).status]).toEqual([429, 200])
    expect((await setLimit(olga, null)).body).toMatchObject({ used: 121, limit: 100, overridden: false })

    expect(amounts()).toEqual([120, 1])
    expect(await journalOf(olga, 'limit')).toMatchObject(
      [150, 121, null].map((limit) => ({ by: 'olga', detail: { key: ['research'], limit } })),
    )
  })

  it('enforces an override on a meter that has no limit of its own, and refuses a bad one', async () => {
    const { alice, olga, amounts } = await start({ meter: { limit: undefined } })
    await setLimit(olga, 0)

    for (const limit of [-1, 1.5, '7']) expect((await setLimit(olga, limit)).status).toBe(400)
    expect((await olga.put('/v1/meters/team_spend/limit', { key: [], limit: 5 })).status).toBe(400)
    expect((await debit(alice, 1)).status).toBe(429)
    expect(amounts()).toEqual([])
  })

  it('keeps freezes, trust and overrides through a reload and a restart', async () => {
    const { alice, bob, olga, gateway, amounts } = await start()
    await olga.patch('/v1/agents/bob', { frozen: true })
    await olga.patch('/v1/agents/alice', { trust: 3 })
    await setLimit(olga, 10)

    await gateway.reload({ policy: LOW_TRUST })
    await gateway.restart()

    const answers = [await debit(bob, 1), await debit(alice, 11), await debit(alice, 10)]
    expect(answers.map(({ body }) => body.code)).toEqual(['frozen', 'limit_exceeded', undefined])
    expect(amounts()).toEqual([10])
  })

  it.each(['total', 'month', '1h'])('reverses the real cost once, in the window %s', async (window) => {
    const charges = { team_spend: { amount: 'args.amount', settle: 'result.cost' } }
    const { alice, olga, gateway, bank, amounts } = await start({ meter: { window }, debit: { charges } })
    const other = (await gateway.sibling()).operator()
    await debit(alice, 30)
    bank.answerNext({ body: { cost: 45 } })
    const { id } = await debit(alice, 70)

    const answers = await together(6, (at) =>
      (at % 2 ? olga : other).post(`/v1/calls/${id}/reverse`, { note: 'Refunded' }),
    )

    expect(statusCounts(answers)).toEqual({ 200: 1, 409: 5 })
    expect(await readingOf(alice)).toEqual({ committed: 30, held: 0 })
    expect(amounts()).toEqual([30, 70])
    expect(await journalOf(olga, 'reversed')).toMatchObject([{ by: 'olga', detail: { note: 'Refunded' } }])
  })

  it('reverses only a committed call', async () => {
    const { alice, olga, bank } = await start()
    bank.answerNext({ status: 402 }, { status: 500 })

    for (const { id } of [await debit(alice, 10), await debit(alice, 20), await debit(alice, 200)]) {
      expect((await olga.post(`/v1/calls/${id}/reverse`)).body.code).toBe('wrong_state')
    }
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 20 })
  })
})
