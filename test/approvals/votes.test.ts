import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { approve, debit, journalOf, NEEDS_APPROVAL, startBank, stateOf } from '../support/live-bank.ts'
import { readingOf, together } from '../support/tally.ts'

const LEGAL_REVIEW = `
@id("legal-review") @approval("legal")
forbid (principal, action == Action::"debit", resource) when { context.args.amount > 40 };`

const TWO_VOTES = { approvals: { finance: { quorum: 2 } } }

describe.each(stores)('on $name', (store) => {
  it('sends only the approved one of two pending calls, once', async () => {
    const { alice, olga, fred, bank } = await startBank({ store, meter: { limit: 2000 } })
    const [small, large] = [await debit(alice, 200), await debit(alice, 900)]
    expect(small).toMatchObject({ status: 202, headers: { location: `/v1/calls/${small.id}` } })
    expect(bank.arrivals).toEqual([])

    const approved = await approve(olga, small.id, { note: 'Invoice 17' })
    const rejected = await fred.post(`/v1/calls/${large.id}/reject`)

    expect(approved.body).toMatchObject({ state: 'committed', response: { status: 200, body: { ok: true } } })
    expect(rejected.body.state).toBe('rejected')
    for (const { id } of [small, large]) expect((await approve(fred, id)).body.code).toBe('wrong_state')
    expect(bank.arrivals).toMatchObject([
      { path: '/accounts/a/debits', body: { amount: 200 }, headers: { 'idempotency-key': small.id } },
    ])
    expect(await readingOf(alice)).toEqual({ committed: 200, held: 0 })
    expect(await journalOf(olga, 'released')).toMatchObject([{ by: 'olga', detail: { note: 'Invoice 17' } }])
    expect(await journalOf(olga, 'rejected')).toMatchObject([{ by: 'fred', call: large.id }])
  })

  it('shows an approver the arguments, the reason, and the readings then and now', async () => {
    const { alice, bob, fred } = await startBank({ store })
    await debit(bob, 5)
    const { id } = await debit(alice, 30)
    await debit(bob, 10)

    expect((await fred.get(`/v1/calls/${id}`)).body).toMatchObject({
      args: { account: 'a', amount: 30 },
      awaiting: [{ rule: 'large-debit', reason: 'Debits above 20 need finance.', quorum: 1, votes: 0 }],
      readings: { team_spend: { used: 5, after: 35, limit: 100 } },
      readings_now: { team_spend: { used: 15, after: 45, limit: 100 } },
    })
  })

  it('needs a quorum of different operators, on any gateway', async () => {
    const { alice, olga, gateway, amounts } = await startBank({ store, config: TWO_VOTES })
    const other = await gateway.sibling()
    const { id } = await debit(alice, 30)

    const repeats = await together(6, (at) => approve(at % 2 ? olga : other.operator(), id))
    expect(repeats.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409, 409, 409])
    expect((await alice.get(`/v1/calls/${id}`)).body.awaiting).toMatchObject([{ votes: 1, quorum: 2 }])
    expect(amounts()).toEqual([])

    const last = await approve(other.operator('fred'), id)
    expect(last.body).toMatchObject({ state: 'committed', voters: ['olga', 'fred'] })
    expect(amounts()).toEqual([30])
  })

  it('takes no vote from the user of the call, or from an operator without the role', async () => {
    const agents = { alice: { user: 'Olga', attributes: { team: 'research' } } }
    const { alice, olga, fred, gateway, amounts } = await startBank({ store, config: { agents } })
    const lena = gateway.operator('lena')
    const { id } = await debit(alice, 30)

    expect(await approve(olga, id)).toMatchObject({ status: 403, text: expect.stringMatching(/own call/) })
    expect(await approve(lena, id)).toMatchObject({ status: 403, text: expect.stringMatching(/finance/) })
    expect((await lena.post(`/v1/calls/${id}/reject`)).status).toBe(403)
    expect(amounts()).toEqual([])
    expect((await approve(fred, id)).body.state).toBe('committed')
  })

  it('needs each approval that applies, also one added while the call waited', async () => {
    const { alice, olga, gateway, amounts } = await startBank({ store })
    const early = await debit(alice, 45)
    await gateway.reload({ policy: NEEDS_APPROVAL + LEGAL_REVIEW })
    const late = await debit(alice, 50)
    expect(late.body.awaiting).toHaveLength(2)

    for (const { id } of [early, late]) expect((await approve(olga, id)).body.state).toBe('pending')
    expect(amounts()).toEqual([])
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 95 })

    for (const { id } of [early, late]) await approve(gateway.operator('lena'), id)
    expect(amounts()).toEqual([45, 50])
  })

  it('asks for new votes once the text of the rule has changed', async () => {
    const { alice, olga, fred, gateway, amounts } = await startBank({ store, config: TWO_VOTES })
    const { id } = await debit(alice, 30)
    await approve(olga, id)
    await gateway.reload({ policy: NEEDS_APPROVAL.replace('> 20', '> 10') })

    expect((await approve(fred, id)).body).toMatchObject({ state: 'pending', awaiting: [{ votes: 0 }] })
    expect((await approve(olga, id)).body.state).toBe('pending')
    expect(amounts()).toEqual([])
    expect((await approve(fred, id)).body.state).toBe('committed')
  })

  it('does not count the vote of an operator who has lost the role', async () => {
    const { alice, olga, fred, gateway, config, amounts } = await startBank({ store, config: TWO_VOTES })
    const { id } = await debit(alice, 30)
    await approve(fred, id)
    const operators = { ...config.operators, fred: { roles: ['legal'] }, lena: { roles: ['finance'] } }
    await gateway.reload({ config: { operators } })

    expect((await approve(olga, id)).body).toMatchObject({ state: 'pending', awaiting: [{ votes: 1 }] })
    expect(amounts()).toEqual([])
    expect((await approve(gateway.operator('lena'), id)).body.state).toBe('committed')
  })

  it('does not count a vote that was cast with a key that has been replaced', async () => {
    const { alice, olga, fred, gateway, config, amounts } = await startBank({ store, config: TWO_VOTES })
    const { id } = await debit(alice, 30)
    await approve(fred, id)
    const key = 'a-new-key-for-fred-0123456789'
    await gateway.reload({
      config: { operators: { ...config.operators, fred: { key, roles: ['finance'] } } },
    })

    expect((await approve(olga, id)).body).toMatchObject({ state: 'pending', awaiting: [{ votes: 1 }] })
    expect(amounts()).toEqual([])
    expect((await approve(gateway.operator('fred', key), id)).body.state).toBe('committed')
  })

  it('shows a quorum that was raised while the call waited', async () => {
    const { alice, olga, gateway, amounts } = await startBank({ store })
    const { id } = await debit(alice, 30)
    await gateway.reload({ config: TWO_VOTES })

    expect((await approve(olga, id)).body.awaiting).toMatchObject([{ votes: 1, quorum: 2 }])
    expect(amounts()).toEqual([])
  })

  it('still waits for a vote after the rule is removed', async () => {
    const { alice, olga, gateway, amounts } = await startBank({ store })
    const { id } = await debit(alice, 30)
    await gateway.reload({ policy: PERMIT_ALL })

    expect((await debit(alice, 30)).status).toBe(200)
    expect(await stateOf(alice, id)).toBe('pending')
    await approve(olga, id)
    expect(amounts()).toEqual([30, 30])
  })

  it('denies at once a call that something else forbids too', async () => {
    const { alice, olga } = await startBank({ store })

    expect((await debit(alice, 101)).body).toMatchObject({
      code: 'limit_exceeded',
      rules: ['limit:team_spend'],
    })
    expect((await olga.get('/v1/calls?state=pending')).body.items).toEqual([])
  })

  it.each([
    [{ status: 402 }, 'failed', 0],
    ['reset' as const, 'in_doubt', 30],
  ])('tells the approver when the upstream answers %j', async (reply, state, held) => {
    const { alice, olga, fred, bank, amounts } = await startBank({ store })
    const { id } = await debit(alice, 30)
    bank.answerNext(reply)

    expect((await approve(olga, id)).body.state).toBe(state)
    expect((await approve(fred, id)).status).toBe(409)
    expect(amounts()).toEqual([30])
    expect(await readingOf(alice)).toEqual({ committed: 0, held })
  })
})
