// Upstreams that cannot keep up.

import { describe, expect, it } from 'vitest'
import { argsOf } from '../../gateway/arguments/json.ts'
import { bankConfig, keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const ONE = { account: 'a', amount: 1 }

describe.each(stores)('on $name', (store) => {
  /** The bank takes `concurrency` calls at once, and answers none until `resume`. The shop is healthy. */
  async function startWithSlowBank(concurrency) {
    const [bank, shop] = [await startUpstream(), await startUpstream()]
    const base = bankConfig(bank.url, 10_000)
    const config = {
      ...base,
      upstreams: { bank: { url: bank.url, concurrency, timeout: '2m' }, shop: { url: shop.url } },
      tools: { ...base.tools, buy: { ...base.tools.debit, upstream: 'shop' } },
    }
    const gateway = await startTestGateway({ store, config })
    const alice = gateway.agent()
    const resume = bank.pause()
    const running = together(concurrency, () => alice.call('debit', ONE))
    await expect.poll(() => bank.arrivals.length).toBe(concurrency)
    return { bank, shop, gateway, alice, resume, running }
  }

  it('answers overloaded to calls that found no slot, with nothing held and their keys unspent', async () => {
    const { bank, alice, resume, running } = await startWithSlowBank(2)
    const keyed = (order) => alice.call('debit', ONE, { 'idempotency-key': `k${order}` })

    for (const answer of await together(10, keyed)) {
      expect(answer).toMatchObject({
        status: 503,
        body: { code: 'overloaded' },
        headers: { 'retry-after': '1' },
      })
    }

    expect(await readingOf(alice)).toEqual({ committed: 0, held: 2 })
    expect(bank.arrivals).toHaveLength(2)
    resume()
    expect(statusCounts([...(await running), await keyed(0)])).toEqual({ 200: 3 })
    expect(bank.arrivals).toHaveLength(3)
  })

  it('serves other upstreams, and refuses what the rules deny, while one upstream is stuck', async () => {
    const { bank, shop, alice, resume, running } = await startWithSlowBank(2)
    const queued = together(50, () => alice.call('debit', ONE))

    expect(statusCounts(await together(50, () => alice.call('buy', ONE)))).toEqual({ 200: 50 })
    expect((await alice.call('debit', { ...ONE, amount: 10_001 })).body.code).toBe('limit_exceeded')

    expect([bank.arrivals.length, shop.arrivals.length]).toEqual([2, 50])
    resume()
    await Promise.all([running, queued])
  })

  it('judges a call again after its wait, so a freeze stops the queue too', async () => {
    const { bank, gateway, alice, resume, running } = await startWithSlowBank(1)
    const queued = together(5, () => alice.call('debit', ONE))
    await alice.get('/v1/meters')

    await gateway.operator().patch('/v1/agents/alice', { frozen: true })
    resume()

    await running
    for (const { body } of await queued) expect(body.code).toMatch(/^(frozen|overloaded)$/)
    expect(bank.arrivals).toHaveLength(1)
  })

  it("turns a flood away at the queue's end, and lets a quiet agent past it", async () => {
    const { bank, gateway, alice, resume, running } = await startWithSlowBank(1)
    // Straight at the gate, so that all are queued in a known order and within the time that they may wait.
    const { gate } = gateway.core
    const callerOf = (name) => gate.authenticate(keyOf(name))
    const [noisy, quiet] = [await callerOf('alice'), await callerOf('bob')]
    const call = (caller, account) => gate.call({ caller, tool: 'debit', args: argsOf({ ...ONE, account }) })

    const flood = Array.from({ length: 1500 }, () => call(noisy, 'noisy'))
    const patient = call(quiet, 'quiet')
    const turnedAway = await Promise.all(flood.slice(1023))
    resume()

    expect(new Set(turnedAway.map(({ refusal }) => refusal.code))).toEqual(new Set(['overloaded']))
    expect((await patient).call.state).toBe('committed')
    expect(bank.arrivals.findIndex(({ path }) => path.includes('quiet'))).toBe(2)
    await Promise.all([running, ...flood])
    expect(await readingOf(alice)).toEqual({ committed: bank.arrivals.length, held: 0 })
  })
})
