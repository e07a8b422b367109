import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { approve, debit, NEEDS_APPROVAL, startBank, stateOf } from '../support/live-bank.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'

const ENDINGS = {
  rejected: ({ olga }, id) => olga.post(`/v1/calls/${id}/reject`),
  cancelled: ({ alice }, id) => alice.delete(`/v1/calls/${id}`),
  expired: ({ alice }, id) => alice.get(`/v1/calls/${id}?wait=60s`),
}

describe.each(stores)('on $name', (store) => {
  it.each(Object.keys(ENDINGS))('admits 100 of 100 after a pending 80 was %s', async (state) => {
    const approvals = { finance: { expires: state === 'expired' ? '200ms' : '1h' } }
    const policy = NEEDS_APPROVAL.replace('> 20', '== 80')
    const rig = await startBank({ store, policy, config: { approvals } })
    const { id } = await debit(rig.alice, 80)

    expect((await ENDINGS[state](rig, id)).body.state).toBe(state)

    expect((await approve(rig.olga, id)).body.code).toBe('wrong_state')
    expect((await debit(rig.alice, 100)).status).toBe(200)
    expect(rig.amounts()).toEqual([100])
  })

  it("caps an agent's pending calls across gateways, and frees a place when one ends", async () => {
    const config = { limits: { pending_per_agent: 3 } }
    const { alice, bob, gateway } = await startBank({ store, config, meter: { limit: 1000 } })
    const elsewhere = (await gateway.sibling()).agent()

    const answers = await together(10, (at) => debit(at % 2 ? alice : elsewhere, 21 + at))

    expect(statusCounts(answers)).toEqual({ 202: 3, 429: 7 })
    expect((await debit(alice, 50)).body.code).toBe('too_many_pending')
    expect([(await debit(alice, 1)).status, (await debit(bob, 50)).status]).toEqual([200, 202])
    await alice.delete(`/v1/calls/${answers.find(({ status }) => status === 202)?.id}`)
    expect((await debit(alice, 50)).status).toBe(202)
  })

  it('joins identical calls while one is pending, even when its hold fills the budget', async () => {
    const { alice, bob, olga, gateway, amounts } = await startBank({ store })
    const elsewhere = (await gateway.sibling()).agent()

    const answers = await together(8, (at) =>
      at % 2 ? debit(alice, 60) : elsewhere.call('debit', '{ "amount": 60, "account": "a" }'),
    )

    expect(statusCounts(answers)).toEqual({ 202: 8 })
    expect(new Set(answers.map(({ id }) => id)).size).toBe(1)
    expect((await debit(bob, 60)).status).toBe(429)
    await approve(olga, answers[0].id)
    expect(amounts()).toEqual([60])
    expect((await debit(alice, 60)).status).toBe(429)
  })

  it('joins a pending call that this gateway never saw, though the rules would now let it through', async () => {
    const policy = NEEDS_APPROVAL.replace('> 20', '> 20 && principal.trust < 2')
    const { alice, olga, gateway, amounts } = await startBank({ store, policy })
    const sibling = await gateway.sibling()
    const elsewhere = sibling.agent()
    await debit(elsewhere, 1)
    const { id } = await debit(alice, 30)
    // Through the sibling, so that it knows the new trust and still believes that nothing is pending.
    await sibling.operator('olga').patch('/v1/agents/alice', { trust: 2 })

    expect(await debit(elsewhere, 30)).toMatchObject({ status: 202, id })
    expect((await debit(elsewhere, 31)).status).toBe(200)
    await approve(olga, id)
    expect((await debit(elsewhere, 30)).status).toBe(200)
    expect(amounts()).toEqual([1, 31, 30, 30])
  })

  it('joins a pending call only with the same forwarded headers', async () => {
    const { alice, olga, bank, gateway } = await startBank({ store })
    await gateway.reload({
      config: { upstreams: { bank: { url: bank.url, forward_headers: ['Stripe-Account'] } } },
    })
    const on = (account, more = {}) => debit(alice, 30, { 'stripe-account': account, ...more })

    const answers = [await on('A'), await on('B'), await debit(alice, 30)]

    expect(statusCounts(answers)).toEqual({ 202: 3 })
    expect(new Set(answers.map(({ id }) => id)).size).toBe(3)
    expect((await on('B', { 'x-unlisted': '1' })).id).toBe(answers[1].id)
    await approve(olga, answers[1].id)
    expect(bank.arrivals.map(({ headers }) => headers['stripe-account'])).toEqual(['B'])
  })

  it('keeps calls with their own keys apart, and replays the result of an approved one', async () => {
    const { alice, olga, amounts } = await startBank({ store })
    const withKey = (key) => debit(alice, 30, { 'idempotency-key': key })
    const [first, second] = [await withKey('one'), await withKey('two')]
    expect(second.id).not.toBe(first.id)
    expect(await withKey('one')).toMatchObject({ status: 202, id: first.id })

    await approve(olga, first.id)
    await olga.post(`/v1/calls/${second.id}/reject`)

    expect(await withKey('one')).toMatchObject({ status: 200, id: first.id, body: { ok: true } })
    expect(await withKey('two')).toMatchObject({ status: 403, id: second.id, state: 'rejected' })
    expect(amounts()).toEqual([30])
  })

  it('gives a waiting agent the result of a vote on another gateway', async () => {
    const { alice, bank, gateway } = await startBank({ store })
    const other = await gateway.sibling()
    const { id } = await debit(alice, 30)
    bank.answerNext({ status: 201, body: { receipt: 7 } })
    const waiting = alice.get(`/v1/calls/${id}?wait=60s`)
    expect((await alice.get(`/v1/calls/${id}?wait=50ms`)).body.state).toBe('pending')

    await approve(other.operator(), id)

    expect((await waiting).body).toMatchObject({
      state: 'committed',
      response: { status: 201, body: { receipt: 7 } },
    })
  })

  it('cannot cancel a call that has been released', async () => {
    const { alice, olga, bank, amounts } = await startBank({ store })
    const { id } = await debit(alice, 30)
    const resume = bank.pause()
    const vote = approve(olga, id)
    await expect.poll(amounts).toEqual([30])

    expect((await alice.delete(`/v1/calls/${id}`)).body.code).toBe('wrong_state')
    resume()
    expect((await vote).body.state).toBe('committed')
  })

  it('keeps a pending call, its hold and its votes through kill -9', async () => {
    const config = { approvals: { finance: { quorum: 2 } } }
    const { alice, olga, fred, gateway, amounts } = await startBank({ store, config, child: true })
    const { id } = await debit(alice, 30)
    await approve(olga, id)

    await gateway.kill()
    await gateway.start()

    expect(await stateOf(alice, id)).toBe('pending')
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 30 })
    expect((await approve(fred, id)).body.state).toBe('committed')
    expect(amounts()).toEqual([30])
  })
})
