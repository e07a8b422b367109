import { createHash } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import type { Client } from '../support/client.ts'
import { keyOf, stores } from '../support/gateway.ts'
import { openOffice } from './office.ts'

const LISTS = ['meters', 'overview', 'calls', 'agents', 'tools', 'tenants', 'facts', 'journal']

async function allPages(operator: Client, path: string) {
  const items = []
  let cursor = ''
  do {
    const { body } = await operator.get(`${path}&cursor=${cursor}`)
    items.push(...body.items)
    cursor = body.next
  } while (cursor !== null)
  return items
}

describe.each(stores)('on $name', (store) => {
  async function busyOffice() {
    const office = await openOffice({ store })
    const { gateway, debit, inDoubt } = office
    const ids = {
      first: (await debit(1, 'alice', 'café/1')).id,
      pending: (await debit(30, 'bob', 'acorn')).id,
      doubted: await inDoubt(),
      denied: (await debit(600)).id,
      foreign: (await debit(2, 'gina', 'globe')).id,
      ping: (await gateway.agent('bob').call('ping')).id,
    }
    await gateway.agent().put('/v1/facts/iban', { key: ['acme'], value: 'DE1' })
    await office.olga.put('/v1/facts/iban', { key: ['acorn'], value: 'DE2' })
    await gateway.agent('gina').put('/v1/facts/iban', { key: ['globe'], value: 'FR1' })
    const items = async (path: string, operator = 'olga') =>
      (await gateway.operator(operator).get(`/v1/${path}`)).body.items
    return { ...office, ids, items }
  }

  it('gives the same items in pages of any size', async () => {
    const { olga, items } = await busyOffice()

    for (const list of [...LISTS.map((name) => `${name}?`), 'journal?order=newest&']) {
      const whole = await items(list)
      expect(whole.length, list).toBeGreaterThan(1)
      for (const limit of [1, 2, 3]) {
        expect(await allPages(olga, `/v1/${list}limit=${limit}`), list).toEqual(whole)
      }
    }
  })

  it('neither skips nor repeats a pending call when earlier ones end between pages', async () => {
    const { olga, debit } = await openOffice({ store })
    for (const amount of [21, 22, 23, 24]) await debit(amount)

    const first = (await olga.get('/v1/calls?state=pending&limit=2')).body
    for (const { id } of first.items) await olga.post(`/v1/calls/${id}/reject`)
    const second = (await olga.get(`/v1/calls?state=pending&cursor=${first.next}`)).body

    const amounts = [...first.items, ...second.items].map(({ args }) => args.amount)
    expect(amounts.sort()).toEqual([21, 22, 23, 24])
  })

  it('filters calls, with open ones first', async () => {
    const { ids, items } = await busyOffice()
    const found = async (query: string) => (await items(`calls?${query}`)).map(({ id }) => id)

    expect((await found('')).slice(0, 2)).toEqual([ids.doubted, ids.pending])
    expect(await found('state=pending,denied')).toEqual([ids.pending, ids.denied])
    expect(await found('agent=bob')).toEqual([ids.pending, ids.ping])
    expect(await found('agent=bob&tool=ping&state=')).toEqual([ids.ping])
    expect(await found('tenant=globex')).toEqual([ids.foreign])
    expect(await found('agent=nobody')).toEqual([])
  })

  it('filters meters, facts and the journal', async () => {
    const { ids, items } = await busyOffice()
    const keys = async (path: string) => (await items(path)).map(({ key }) => key[0])

    expect(await items('meters?meter=team_spend&key=research')).toMatchObject([
      { used: 8, committed: 1, held: 7, limit: 500 },
    ])
    expect(await keys('meters?meter=account_spend&starts=ac')).toEqual(['acme', 'acorn'])
    expect(await keys(`meters?meter=account_spend&starts=${encodeURIComponent('cafe\u0301/')}`)).toEqual([
      'café/1',
    ])
    expect(await keys('facts?status=uncertain')).toEqual(['acme', 'globe'])
    expect(await items(`journal?call=${ids.first}`)).toMatchObject([
      { kind: 'released', agent: 'alice', args: { amount: 1 }, meters: [{ hold: 1 }, { hold: 1 }] },
      { kind: 'committed', meters: [{ book: 1 }, { book: 1 }] },
    ])
    expect(await items('journal?kind=denied')).toMatchObject([{ call: ids.denied, code: 'limit_exceeded' }])
  })

  it("shows a tenant's operator nothing of another tenant, even with another's cursor", async () => {
    const { gateway, olga } = await busyOffice()
    const gus = gateway.operator('gus')

    for (const list of [...LISTS.filter((name) => name !== 'tools'), 'usage']) {
      const { text } = await gus.get(`/v1/${list}`)
      const { next } = (await olga.get(`/v1/${list}?limit=1`)).body
      const borrowed = next ? (await gus.get(`/v1/${list}?cursor=${next}`)).text : ''
      expect(text, list).toContain('globex')
      expect(text + borrowed, list).not.toMatch(/default|alice|bob|research|acme|acorn/)
    }
    expect((await gus.get('/v1/me')).body.tenants).toEqual(['globex'])
    expect((await gus.get('/v1/status')).body.calls.pending).toEqual({ count: 0, exact: true })
    expect((await olga.get('/v1/status')).body.calls.pending).toEqual({ count: 1, exact: true })
  })

  it('sums meters up by their fullest keys, and draws their use', async () => {
    const { olga, debit } = await openOffice({ store })
    for (let n = 1; n <= 8; n++) await debit(n, 'alice', `account-${n}`)

    const [accounts] = (await olga.get('/v1/overview?meter=account_spend')).body.items
    const usage = (await olga.get('/v1/usage?meter=team_spend&key=research')).body

    expect(accounts.keys.map(({ used }) => used)).toEqual([8, 7, 6, 5, 4, 3])
    expect(accounts.more).toBe(true)
    expect(usage.items).toHaveLength(1)
    expect(usage.items[0].points.at(-1).slice(1)).toEqual([36, 0])
  })

  it('shows no key, token or hash of one, in the journal or anywhere else', async () => {
    const { gateway, olga } = await busyOffice()
    const { token, id } = (await gateway.agent().post('/v1/tokens', { limits: { team_spend: 5 } })).body
    const call = await gateway.agent('helper', token).call('debit', { account: 'acme', amount: 1 })
    await gateway.agent().delete(`/v1/tokens/${id}`)
    await gateway.reload({ config: { agents: { alice: { key: keyOf('new'), attributes: { team: 'a' } } } } })

    const paths = [...LISTS, 'me', 'rules', 'status', `calls/${call.id}`, `calls/${call.id}/explanation`]
    const shown = (await Promise.all(paths.map((path) => olga.get(`/v1/${path}`))))
      .map(({ text }) => text)
      .join()

    for (const kind of ['bundle', 'token', 'token_revoked']) expect(shown).toContain(`"kind":"${kind}"`)
    for (const secret of [token, ...['alice', 'bob', 'new', 'olga'].map(keyOf)]) {
      const hash = createHash('sha256').update(secret).digest()
      const forms = [secret, hash.toString('hex').slice(0, 16), hash.toString('base64url').slice(0, 16)]
      for (const form of forms) expect(shown).not.toContain(form)
    }
  })

  it('keeps every digit of an argument', async () => {
    const { gateway, olga } = await openOffice({ store })

    const { id } = await gateway.agent().call('ping', '{"n":12345678901234567890.10}')

    for (const path of ['calls', `calls/${id}`, 'journal']) {
      expect((await olga.get(`/v1/${path}`)).text).toContain('"args":{"n":12345678901234567890.10}')
    }
  })

  it('names the mistake in a query', async () => {
    const { olga } = await openOffice({ store })
    const mistakes = [
      ['calls?agnet=alice', 400, /Did you mean "agent"/],
      ['calls?state=waiting', 400, /must be one of: .*pending/],
      ['calls?limit=1001', 400, /from 1 to 1000/],
      ['calls?agent=a&agent=b', 400, /given twice/],
      ...LISTS.map((list) => [`${list}?cursor=bm8`, 400, /cursor is not one/]),
      ['meters?meter=team_spent', 404, /Did you mean "team_spend"/],
      ['meters?key=research', 400, /needs its "meter"/],
      ['meters?meter=team_spend&key=[', 400, /JSON list/],
      ['usage?since=yesterday', 400, /must be a duration/],
      ['facts/constructor', 404, /no fact/],
      ['calls/%E0', 404, /no such call/],
    ]

    for (const [path, status, message] of mistakes) {
      expect(await olga.get(`/v1/${path}`), String(path)).toMatchObject({
        status,
        body: { detail: expect.stringMatching(message) },
      })
    }
  })
})
