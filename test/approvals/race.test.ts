import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { approve, startBank } from '../support/live-bank.ts'
import { readingOf, together } from '../support/tally.ts'

const RACES = 1000
const LANES = 16
const EXPIRES_MS = 300

const POLICY = `${PERMIT_ALL}
@id("brief") @approval("finance") forbid (principal, action, resource) when { context.args.amount == 1 };
@id("patient") @approval("legal") forbid (principal, action, resource) when { context.args.amount == 2 };`

describe.each(stores)('on $name', (store) => {
  it('ends 1,000 races of votes, cancellation and expiry on two gateways in one outcome each', async () => {
    const both = { roles: ['finance', 'legal'] }
    const config = {
      approvals: { finance: { expires: `${EXPIRES_MS}ms` }, legal: {} },
      operators: { olga: both, fred: both },
    }
    const { gateway, bank, alice } = await startBank({ store, config, policy: POLICY, meter: { limit: 1e6 } })
    const gateways = [gateway, await gateway.sibling()]
    const ended: { id: string; state: string; amount: number }[] = []
    /** Follows the machine's speed, so that requests keep arriving on both sides of the expiry. */
    let leadMs = 0

    async function race(number: number, amount: number) {
      const [here, there] = number % 2 ? gateways : gateways.toReversed()
      const startedAt = performance.now()
      const { id, body } = await here.agent().call('debit', { account: `a${number}`, amount })
      const roundTripMs = performance.now() - startedAt
      if (amount === 1) await sleep(Math.max(0, Date.parse(body.expires_at) - leadMs - Date.now()))
      const sides = [
        () => Promise.all([approve(here.operator('olga'), id), approve(there.operator('fred'), id)]),
        () => there.agent().delete(`/v1/calls/${id}`),
        () => here.operator('fred').post(`/v1/calls/${id}/reject`),
      ]
      // The sides take turns at a head start, from none up to two round trips.
      const answers = await together(sides.length, async (at) => {
        if (at !== number % sides.length) await sleep((roundTripMs * (number % 5)) / 2)
        return sides[at]()
      }).then((results) => results.flat())

      const { state, history } = (await there.operator().get(`/v1/calls/${id}`)).body
      const winners = answers.filter(({ status }) => status !== 409).map((answer) => answer.body.state)
      expect(winners).toEqual(state === 'expired' ? [] : [state])
      const life = state === 'committed' ? ['pending', 'released', state] : ['pending', state]
      expect(history.map((event) => event.state)).toEqual(life)
      if (amount === 1) leadMs = Math.min(EXPIRES_MS, leadMs + (state === 'expired' ? 3 : -1))
      ended.push({ id, state, amount })
    }

    let started = 0
    await together(LANES, async () => {
      while (started < RACES) await race(started++, 1)
      // On a machine so slow that expiry wins every time, these still let the others win.
      while (started < RACES + 100) await race(started++, 2)
    })

    const committed = ended.filter(({ state }) => state === 'committed')
    const arrived = bank.arrivals.map(({ headers }) => headers['idempotency-key'])
    expect(arrived.sort()).toEqual(committed.map(({ id }) => id).sort())
    const total = committed.reduce((sum, { amount }) => sum + amount, 0)
    expect(await readingOf(alice)).toEqual({ committed: total, held: 0 })
    const outcomes = new Set(ended.map(({ state }) => state))
    expect([...outcomes].sort()).toEqual(['cancelled', 'committed', 'expired', 'rejected'])
  }, 300_000)
})
