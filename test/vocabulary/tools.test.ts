import { describe, expect, it } from 'vitest'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { approve, debit, startBank, toolWith } from '../support/live-bank.ts'
import { readingOf, together } from '../support/tally.ts'

describe.each(stores)('on $name', (store) => {
  it('judges each element, and sends the call only if all pass', async () => {
    const properties = { sku: { type: 'string' }, qty: { type: 'integer' } }
    const items = { type: 'array', items: { type: 'object', required: ['sku', 'qty'], properties } }
    const order = 'principal, action == Action::"order", resource'
    const policy = `
      @id("office") permit (${order}) when { context.item.sku like "office-*" };
      @id("too-many") forbid (${order}) when { context.item.qty > 100 };
      @id("many") @approval("finance") forbid (${order}) when { context.item.qty > 10 };`
    const tools = toolWith('order', { items }, { each: 'args.items', charges: { team_spend: 1 } })
    const { alice, olga, bank } = await startBank({ store, policy, tools })
    const send = (lines) =>
      alice.call('order', { items: Object.entries(lines).map(([sku, qty]) => ({ sku, qty })) })

    expect((await send({ 'office-pen': 1, 'office-ink': 2 })).status).toBe(200)
    expect((await send({ 'office-pen': 1, yacht: 1 })).status).toBe(403)
    expect((await send({ 'office-pen': 11, 'office-ink': 101 })).body.rules).toEqual(['too-many'])
    expect((await send({})).status).toBe(400)
    const pending = await send({ 'office-pen': 11, 'office-ink': 12 })
    expect(pending.body.awaiting).toMatchObject([{ rule: 'many' }])
    await approve(olga, pending.id)

    expect(bank.arrivals.map(({ body }) => body.items[0].qty)).toEqual([1, 11])
    expect(await readingOf(alice)).toEqual({ committed: 2, held: 0 })
  })

  it('applies a rule on a tag to every tool that has it', async () => {
    const policy = `${PERMIT_ALL}
      @id("no-money") forbid (principal == Agent::"bob", action in Action::"money", resource);`
    const tools = { ...toolWith('wire', {}, { tags: ['abroad', 'money'] }), ...toolWith('ping', {}) }
    const { alice, bob, bank } = await startBank({ store, policy, tools, debit: { tags: ['money'] } })

    for (const refused of [await debit(bob, 1), await bob.call('wire')]) {
      expect(refused.body.rules).toEqual(['no-money'])
    }
    await bob.call('ping')
    await alice.call('wire')

    expect(bank.arrivals.map(({ path }) => path)).toEqual(['/ping', '/wire'])
  })

  it('refuses a path that is not absolute and normalized before a rule matches it', async () => {
    const policy =
      'permit (principal, action == Action::"write", resource) when { context.args.path like "/repo/out/*" };'
    const tools = toolWith('write', { path: { type: 'string', format: 'path' } })
    const { alice, bank } = await startBank({ store, policy, tools })
    const write = async (path) => (await alice.call('write', { path })).status

    for (const path of ['/repo/out/../x', '/repo/out/./x', '/repo/out//x', 'repo/out/x']) {
      expect(await write(path), path).toBe(400)
    }
    expect([await write('/repo/x'), await write('/repo/out/a..b')]).toEqual([403, 200])
    expect(bank.arrivals.map(({ body }) => body.path)).toEqual(['/repo/out/a..b'])
  })

  describe("a tool's own idempotency", () => {
    const inTenant = (tenant) => ({ tenant, attributes: { team: 'research' } })
    const agents = { alice: inTenant('default'), bob: inTenant('default'), gus: inTenant('globex') }
    const start = () => startBank({ store, debit: { idempotency: ['args.account'] }, config: { agents } })

    it('makes one call for each value in a tenant, whatever keys are sent', async () => {
      const { alice, bob, gateway, amounts } = await start()
      const elsewhere = (await gateway.sibling()).agent()

      const answers = await together(12, (at) =>
        debit(at % 2 ? alice : elsewhere, 5, at % 3 ? { 'idempotency-key': `key-${at}` } : {}),
      )
      await gateway.restart()

      expect(new Set(answers.map(({ id }) => id)).size).toBe(1)
      expect(await debit(alice, 5)).toMatchObject({ status: 200, headers: { 'idempotent-replayed': 'true' } })
      for (const other of [await debit(alice, 6), await debit(bob, 5)]) {
        expect(other).toMatchObject({ status: 422, id: undefined, body: { code: 'idempotency_conflict' } })
      }
      await debit(gateway.agent('gus'), 7)
      expect(amounts()).toEqual([5, 7])
      expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
    })

    it('frees the value after a call without effect, but not after one in doubt', async () => {
      const { alice, bob, olga, bank, amounts } = await start()
      bank.answerNext({ status: 400 }, 'reset')

      expect((await debit(alice, 500)).state).toBe('denied')
      const pending = await debit(alice, 30)
      expect((await debit(bob, 1)).status).toBe(422)
      await olga.post(`/v1/calls/${pending.id}/reject`)
      expect((await debit(alice, 2)).state).toBe('failed')
      const doubtful = await debit(alice, 3)

      expect(await debit(alice, 3)).toMatchObject({ id: doubtful.id, state: 'in_doubt' })
      expect((await debit(alice, 4)).status).toBe(422)
      expect(amounts()).toEqual([2, 3])
    })
  })
})
