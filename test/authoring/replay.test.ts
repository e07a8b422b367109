import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { runCli } from '../support/cli.ts'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'
import { project, RULES } from './project.ts'

const { meters, tools } = bankConfig('')
const withLimit = (limit: number) => ({ meters: bankConfig('', limit).meters })
const changed = ({ differences }) =>
  differences.map(
    ({ args_text, was, now }) => `${JSON.parse(args_text).amount} ${was.outcome} > ${now.outcome}`,
  )

async function record(change: object = {}, store = stores[0]) {
  const bank = await startUpstream()
  const config = { ...bankConfig(bank.url), approvals: { finance: {} }, ...change }
  const gateway = await startTestGateway({ store, config, policy: RULES })
  return {
    bank,
    gateway,
    debit: (amount: number, account = 'a') => gateway.agent().call('debit', { account, amount }),
    replay: (draft: object, files = {}, ...args: string[]) =>
      project(files, draft).json('replay', '--from', gateway.configFile, ...args),
  }
}

describe.each(stores)('replaying the ledger on $name', (store) => {
  it('carries the changed spend forward, and changes nothing', async () => {
    const { bank, gateway, debit, replay } = await record({}, store)
    for (const amount of [20, 18, 12, 5, 4]) await debit(amount)
    const journal = async () => (await gateway.operator().get('/v1/journal')).body
    const before = await journal()

    expect(await replay({}, {}, '--strict')).toMatchObject({ code: 0, calls: 5, different: 0 })
    // Without the 18 there is room for the 12 and the 5, and then none for the 4.
    const tighter = await replay(withLimit(37), {}, '--strict')
    expect(changed(tighter)).toEqual(['18 released > denied', '5 denied > released'])
    expect(tighter).toMatchObject({ code: 1, booked: { team_spend: { was: 50, now: 37 } } })
    expect(changed(await replay(withLimit(56)))).toEqual(['5 denied > released'])

    expect(await journal()).toEqual(before)
    expect(bank.arrivals).toHaveLength(3)
  })
})

it('fills a new meter as the traffic passes, without the calls that failed or were reversed', async () => {
  const { bank, gateway, debit, replay } = await record()
  bank.answerNext({ status: 402 })
  await debit(9)
  await gateway.operator().post(`/v1/calls/${(await debit(8)).id}/reverse`)
  await debit(7)
  await debit(6, 'b')
  await debit(5)

  const report = await replay({
    meters: { ...meters, by_account: { per: ['args.account'], window: 'total', limit: 10 } },
    tools: { debit: { ...tools.debit, charges: { team_spend: 'args.amount', by_account: 'args.amount' } } },
  })
  expect(changed(report)).toEqual(['5 released > denied'])
  expect(report.changes).toEqual([{ was: 'released', now: 'denied', causes: ['limit:by_account'], count: 1 }])
  expect(report.booked.by_account).toEqual({ was: 0, now: 13 })
})

it('books the real cost on a new meter that settles like a recorded one', async () => {
  const cost = { amount: 'args.amount', settle: 'result.cost' }
  const { bank, debit, replay } = await record({
    tools: { debit: { ...tools.debit, charges: { team_spend: cost } } },
  })
  bank.answerWith(() => ({ body: { cost: 2 } }))
  for (const amount of [10, 10, 10, 10]) await debit(amount)

  const report = await replay({
    meters: { ...meters, everyone: { window: 'total', limit: 14 } },
    tools: { debit: { ...tools.debit, charges: { team_spend: cost, everyone: cost } } },
  })
  expect(report).toMatchObject({ different: 1, booked: { everyone: { now: 6 } } })
})

it('follows approvals, and says what a new approval or shadow rule would catch', async () => {
  const { gateway, debit, replay } = await record()
  await gateway.operator().post(`/v1/calls/${(await debit(40)).id}/reject`)
  await gateway.operator().post(`/v1/calls/${(await debit(30)).id}/approve`)
  await debit(15)
  const shadow =
    '@id("watch") @shadow forbid (principal, action, resource) when { context.args.amount < 35 };'

  const stricter = await replay({}, { 'rules.cedar': RULES.replace('> 20', '> 10') + shadow })
  expect([changed(stricter), stricter.shadow]).toEqual([['15 released > pending'], { watch: 2 }])
  const looser = await replay({}, { 'rules.cedar': RULES.replace('> 20', '> 45') })
  expect(changed(looser)).toEqual(['40 pending > released', '30 pending > denied', '15 released > denied'])
})

it('shows what enforcing would do to traffic recorded in shadow mode', async () => {
  const { debit, replay } = await record({ mode: 'shadow' })
  for (const amount of [20, 20, 11, 10]) await debit(amount)
  expect(changed(await replay({}))).toEqual(['11 released > denied'])
})

it('counts earlier spend when it starts late, or on a trimmed journal', async () => {
  const { gateway, debit, replay } = await record()
  await debit(20)
  const { last } = await gateway.core.ledger.head(0)
  const [{ at }] = await gateway.core.ledger.journal(0, { after: last - 1, limit: 1 })
  await expect.poll(() => Date.now()).toBeGreaterThan(at + 1)
  for (const amount of [15, 10]) await debit(amount)

  const late = await replay(withLimit(34), {}, '--since', new Date(at + 1).toISOString())
  await gateway.core.ledger.trimJournal(0, last)
  const trimmed = await replay(withLimit(34))

  for (const report of [late, trimmed])
    expect([report.calls, changed(report)]).toEqual([2, ['15 released > denied']])
  expect(trimmed.notes).toEqual([expect.stringContaining(`from entry ${last + 1}`)])
})

it('replays an export without the ledger, and refuses one that was edited', async () => {
  const { gateway, debit } = await record()
  for (const amount of [20, 19, 10]) await debit(amount)
  const { cwd, run } = project({}, withLimit(20))
  const file = join(cwd, 'journal.jsonl')
  await runCli(['audit', 'export', '--config', gateway.configFile, '--out', file])
  await gateway.stop()

  const { code, stdout } = await run('replay', file, '--limit', '1')
  expect(code).toBe(0)
  expect(stdout).toMatch(/alice +debit +released +denied +\{"account":"a","amount":19\}/)
  expect(stdout).toMatch(/2 +released +denied +limit:team_spend/)
  expect(stdout).toContain('2 of 3 calls would have gone differently. Raise --limit')

  writeFileSync(file, readFileSync(file, 'utf8').replace('amount\\":19', 'amount\\":1'))
  expect(await run('replay', file)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the hash does not match'),
  })
  expect(await run('replay', 'gone.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('gone.jsonl'),
  })
})
