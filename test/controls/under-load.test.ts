// A change answers on one gateway while another process is releasing calls as fast as it can.

import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { FORBID_DEBITS, startBank } from '../support/live-bank.ts'
import { together } from '../support/tally.ts'

const CALLERS = 12
const ROUNDS = 2

const freezing = (path) => (gateway, frozen) => gateway.operator().patch(path, { frozen })
const CHANGES = [
  freezing('/v1/agents/alice'),
  freezing('/v1/tools/debit'),
  freezing('/v1/tenants/default'),
  (gateway, closed) => gateway.reload({ policy: PERMIT_ALL + (closed ? FORBID_DEBITS : '') }),
]

describe.each(stores)('on $name', (store) => {
  it('releases nothing that a freeze or a reload forbids once it has answered', async () => {
    const { gateway, bank, amounts } = await startBank({ store, policy: PERMIT_ALL, meter: { limit: 1e9 } })
    const alice = (await gateway.sibling({ child: true })).agent()
    const { ledger } = gateway.core
    const answers: Awaited<ReturnType<typeof alice.call>>[] = []
    let isRunning = true
    const load = together(CALLERS, async () => {
      while (isRunning) answers.push(await alice.call('debit', { account: 'a', amount: 1 }))
    })
    const afterMore = async (status: number) => {
      const from = answers.length
      const count = () => answers.slice(from).filter((answer) => answer.status === status).length
      await expect.poll(count).toBeGreaterThan(2 * CALLERS)
    }

    /** Journal positions between which debits were forbidden. */
    const closed: [number, number][] = []
    try {
      for (const change of Array(ROUNDS).fill(CHANGES).flat()) {
        await afterMore(200)
        expect((await change(gateway, true)).status).toBe(200)
        const from = (await ledger.head(0)).last
        expect((await alice.call('debit', { account: 'a', amount: 2 })).status).toBe(403)
        await afterMore(403)
        closed.push([from, (await ledger.head(0)).last])
        await change(gateway, false)
      }
    } finally {
      isRunning = false
      await load
    }

    const releases: { seq: number; call: string }[] = []
    for (let cursor: string | null = ''; cursor !== null; ) {
      const page = `/v1/journal?kind=released&limit=1000${cursor && `&cursor=${cursor}`}`
      const { body } = await gateway.operator().get(page)
      releases.push(...body.items)
      cursor = body.next
    }
    expect(releases.filter(({ seq }) => closed.some(([from, to]) => seq > from && seq <= to))).toEqual([])
    const arrived = bank.arrivals.map(({ headers }) => headers['idempotency-key'])
    expect(arrived.sort()).toEqual(releases.map(({ call }) => call).sort())
    expect(amounts()).not.toContain(2)
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 403]))
  })
})
