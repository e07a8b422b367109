import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { readingOf, together } from '../support/tally.ts'
import { openOffice } from './office.ts'

describe.each(stores)('on $name', (store) => {
  describe('resolving many calls', () => {
    it('changes only what the filter matches, and nothing in a dry run', async () => {
      const { gateway, olga, inDoubt } = await openOffice({ store })
      const chosen = await inDoubt()
      const others = [await inDoubt('bob'), await inDoubt('alice', 'ping'), await inDoubt('gina')]
      const request = { agent: 'alice', tool: 'debit', outcome: 'committed', note: 'On the statement' }

      const trial = await olga.post('/v1/calls/resolve', { ...request, dry_run: true })
      expect(trial.body).toMatchObject({ dry_run: true, items: [{ id: chosen, state: 'in_doubt' }] })
      expect(await readingOf(gateway.agent())).toEqual({ committed: 0, held: 7 })

      const real = await olga.post('/v1/calls/resolve', request)
      expect(real.body).toMatchObject({ items: [{ id: chosen, state: 'committed' }], next: null })
      expect(await readingOf(gateway.agent())).toEqual({ committed: 7, held: 0 })
      const { history } = (await olga.get(`/v1/calls/${chosen}`)).body
      expect(history.at(-1)).toMatchObject({ by: 'olga', note: 'On the statement' })
      const left = (await olga.get('/v1/calls?state=in_doubt')).body.items
      expect(left.map(({ id }) => id).sort()).toEqual(others.sort())
    })

    it("keeps to the operator's tenant, and to calls in doubt before a time", async () => {
      const { gateway, olga, inDoubt } = await openOffice({ store })
      const [own, foreign] = [await inDoubt('gina'), await inDoubt()]
      const since = (await olga.get(`/v1/calls/${foreign}`)).body.updated_at
      const resolve = async (operator: string, filter: object) =>
        (await gateway.operator(operator).post('/v1/calls/resolve', { ...filter, outcome: 'failed' })).body
          .items

      expect(await resolve('gus', { all: true })).toMatchObject([{ id: own, state: 'failed' }])
      expect(await resolve('olga', { before: since })).toEqual([])
      expect(await resolve('olga', { before: '2999-01-01T00:00:00+01:00' })).toMatchObject([{ id: foreign }])
    })

    it('goes through more than a page, and books each call once when two operators race', async () => {
      const { gateway, bank, debit } = await openOffice({ store })
      bank.answerWith(() => ({ status: 500 }))
      await together(130, () => debit(1))

      const resolved = await together(2, async (n) => {
        const operator = gateway.operator(n === 0 ? 'olga' : 'adam')
        const items = []
        let cursor = null
        do {
          const { body } = await operator.post('/v1/calls/resolve', {
            all: true,
            outcome: 'committed',
            cursor,
          })
          items.push(...body.items)
          cursor = body.next
        } while (cursor !== null)
        return items.filter(({ error }) => error === undefined)
      })

      expect(resolved.flat()).toHaveLength(130)
      expect(await readingOf(gateway.agent())).toEqual({ committed: 130, held: 0 })
    })
  })

  it('explains a pending call then and now, and runs it on approval', async () => {
    const { bank, olga, debit } = await openOffice({ store })
    const { id } = await debit(30)
    await debit(5)

    const waiting = (await olga.get(`/v1/calls/${id}`)).body
    const { past, now } = (await olga.get(`/v1/calls/${id}/explanation`)).body
    const approved = (await olga.post(`/v1/calls/${id}/approve`, '')).body

    expect(waiting).toMatchObject({
      readings: { team_spend: { used: 0, after: 30 } },
      readings_now: { team_spend: { used: 5, after: 35 } },
    })
    expect([past.verdict, now.verdict]).toEqual(['pending', 'pending'])
    expect(approved).toMatchObject({ state: 'committed', response: { status: 200 } })
    expect(bank.arrivals.map(({ body }) => body.amount)).toEqual([5, 30])
  })

  it('lists the controls and limits that it sets, and journals who set them', async () => {
    const { gateway, olga, debit } = await openOffice({ store })

    await olga.patch('/v1/agents/bob', { trust: 3, frozen: true })
    await gateway.operator('gus').patch('/v1/tools/debit', { frozen: true })
    await olga.put('/v1/meters/team_spend/limit', { key: ['research'], limit: 2 })

    expect((await olga.get('/v1/agents')).body.items[1]).toMatchObject({ id: 'bob', trust: 3, frozen: true })
    expect((await olga.get('/v1/tools?tenant=globex')).body.items[0].frozen).toBe(true)
    expect((await olga.get('/v1/tools?tenant=default')).body.items[0].frozen).toBe(false)
    expect((await olga.get('/v1/meters')).body.items).toMatchObject([{ used: 0, limit: 2, overridden: true }])
    expect((await olga.get('/v1/journal?order=newest&limit=3')).body.items).toMatchObject([
      { kind: 'limit', by: 'olga' },
      { kind: 'tool', by: 'gus', tenant: 'globex' },
      { kind: 'agent', by: 'olga', detail: { trust: 3, frozen: true } },
    ])
    const answers = [await debit(1, 'bob'), await debit(1, 'gina'), await debit(3), await debit(2)]
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 429, 200])
  })

  it('writes a fact only over the version that was read', async () => {
    const { olga } = await openOffice({ store })
    const write = (value: string, etag) =>
      olga.put('/v1/facts/iban', { key: ['acme'], value }, { 'if-match': etag })
    const { etag } = (await olga.get('/v1/facts/iban?key=acme')).headers

    const answers = [await write('first', etag), await write('second', etag)]

    expect(answers.map(({ status }) => status)).toEqual([200, 412])
    expect((await olga.get('/v1/facts/iban?key=acme')).body).toMatchObject({ value: 'first', version: 1 })
  })

  it('names the mistake in a body, and changes nothing', async () => {
    const { olga, inDoubt } = await openOffice({ store })
    const id = await inDoubt()
    const before = (await olga.get('/v1/journal')).text
    const mistakes = [
      ['POST', 'calls/resolve', { outcome: 'failed' }, /Choose the calls/],
      ['POST', 'calls/resolve', { outcome: 'failed', all: true, dryrun: true }, /Did you mean "dry_run"/],
      ['POST', 'calls/resolve', { outcome: 'failed', before: 'noon' }, /must be a time/],
      ['POST', `calls/${id}/resolve`, { outcome: 'ok' }, /committed, failed/],
      ['POST', `calls/${id}/resolve`, '{"outcome":"failed","outcome":"committed"}', /outcome/],
      ['PATCH', 'agents/alice', {}, /"frozen", "trust" or both/],
      ['PATCH', 'agents/alice', { frozen: 'true' }, /true or false/],
      ['PATCH', 'agents/alice', { trust: 4 }, /from 0 to 3/],
      ['PATCH', 'agents/alice', '[]', /JSON object/],
      ['PUT', 'meters/team_spend/limit', { key: ['research'], limit: -1 }, /not negative/],
      ['PUT', 'meters/team_spend/limit', { limit: 1 }, /principal\.team/],
      ['PUT', 'facts/iban', { key: ['acme'], value: 5 }, /must be text/],
    ]

    for (const [method, path, body, message] of mistakes) {
      expect(await olga.send(method, `/v1/${path}`, body), JSON.stringify(body)).toMatchObject({
        status: 400,
        body: { detail: expect.stringMatching(message) },
      })
    }
    expect((await olga.get('/v1/journal')).text).toBe(before)
  })
})
