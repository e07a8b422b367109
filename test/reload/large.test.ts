// What keeps a reload from stopping traffic. `npm run bench -- reload` measures it.

import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { ledgerSpan } from '../../gateway/audit/ledger-span.ts'
import { verifyLedger } from '../../gateway/audit/verify.ts'
import { Bundle } from '../../gateway/bundle/bundle.ts'
import { loadConfig } from '../../gateway/config/load.ts'
import { inTurns } from '../../gateway/model/pausable.ts'
import { compilingPolicies } from '../../gateway/policy/compile.ts'
import { startGateway } from '../../gateway/server/gateway.ts'
import { builtCli, root } from '../support/build.ts'
import { runCli } from '../support/cli.ts'
import { bankConfig, keyOf, PERMIT_ALL, startTestGateway, stores } from '../support/gateway.ts'
import { recordingLog } from '../support/ledger.ts'
import { startUpstream } from '../support/upstream.ts'

const TRUSTED =
  '@id("trusted") permit (principal, action, resource) when { principal.trust > 1 && principal.team != "" };'
const debit = async (gateway) => (await gateway.agent().call('debit', { account: 'a', amount: 1 })).status

it('keeps what it compiled when only agents change, unless their attributes change type', async () => {
  const config = bankConfig((await startUpstream()).url)
  const gateway = await startTestGateway({ config, policy: TRUSTED })
  const withAlice = (alice) => gateway.reload({ config: { agents: { alice } } })
  const tool = gateway.core.bundle().tool('debit')

  await withAlice({ ...config.agents.alice, trust: 3 })
  expect(await debit(gateway)).toBe(200)
  await withAlice({ ...config.agents.alice, trust: 0 })
  expect(await debit(gateway)).toBe(403)
  expect(gateway.core.bundle().tool('debit')).toBe(tool)

  expect((await withAlice({ attributes: { team: 7 } })).status).toBe(400)
})

it('has another gateway judge by rules that it did not check itself', async () => {
  const config = bankConfig((await startUpstream()).url, 1)
  const gateway = await startTestGateway({ config })
  const other = await gateway.sibling()
  const charges = { team_spend: { amount: 'args.amount', when: 'context.args.account != "a"' } }

  await gateway.reload({ config: { tools: { debit: { ...config.tools.debit, charges } } } })
  expect([await debit(other), await debit(other)]).toEqual([200, 200])
  await gateway.reload({ policy: `${PERMIT_ALL} forbid (principal, action == Action::"debit", resource);` })
  expect(await debit(other)).toBe(403)
})

const noticeOf = async ({ core }) => (await core.ledger.read(0, ['bundle/next'], [])).records[0]?.value

describe.each(stores)('a large bundle on $name', (store) => {
  async function start() {
    const config = bankConfig((await startUpstream()).url)
    const { alice, bob } = config.agents
    const crowd = {
      ...bob,
      key: keyOf('crowd'),
      groups: Array.from({ length: 6000 }, (_, n) => `${n}`.padEnd(90, 'g')),
    }
    const gateway = await startTestGateway({ config, store })
    const other = await gateway.sibling()
    const noticed = (earlier?) => expect.poll(() => noticeOf(other), { timeout: 20_000 }).not.toBe(earlier)
    return { gateway, other, alice, bob, crowd, noticed }
  }

  it('takes effect when it is published, and not when it is announced', async () => {
    const { gateway, other, alice, bob, crowd, noticed } = await start()

    const reloading = gateway.reload({ config: { agents: { bob, crowd } } })
    await noticed()
    await other.core.upkeep()
    const meanwhile = await debit(other)
    const isPublished = other.core.bundle().generation > 1

    expect(meanwhile === 200 || isPublished).toBe(true)
    expect((await reloading).body).toMatchObject({ generation: 2, changed: true })
    expect([await debit(other), await debit(gateway)]).toEqual([401, 401])
    expect((await other.agent('crowd').call('debit', { account: 'a', amount: 1 })).status).toBe(200)
    expect((await other.reload({ config: { agents: { alice, bob } } })).body.dead_keys).toEqual(['alice'])
  })

  it('is stored packed, and is whole again in audits, explanations and the journal', async () => {
    const { gateway, other, alice, crowd } = await start()
    const { ledger } = gateway.core
    await gateway.reload({ config: { agents: { alice, crowd } } })
    const { source } = gateway.core.bundle()
    const { id } = await other.agent().call('debit', { account: 'a', amount: 1 })
    await gateway.reload({ config: { agents: { alice } } })
    const { last } = await ledger.head(0)
    const sources = async (first) => {
      const found = []
      for await (const { bundle, entry } of ledgerSpan(ledger, 0, first, last))
        if ((bundle ?? entry.detail)?.generation === 2) found.push((bundle ?? entry.detail).source)
      return found
    }

    const stored = [
      ...(await ledger.journal(0, { limit: last })).map(({ entry }) => entry),
      (await ledger.read(0, ['b/2'], [])).records[0].value,
    ]
    expect(Math.max(...stored.map(({ length }) => length))).toBeLessThan(JSON.stringify(source).length / 5)
    expect([await sources(1), await sources(3)]).toEqual([[source], [source]])
    expect((await verifyLedger(ledger)).findings).toEqual([])
    expect((await gateway.operator().get(`/v1/calls/${id}/explanation`)).body.past).toMatchObject({
      generation: 2,
    })
    const { items } = (await gateway.operator().get(`/v1/journal?call=${id}`)).body
    expect(items.map(({ attributes }) => attributes)).toContainEqual(alice.attributes)
  })

  it('is not compiled again by a gateway that got ready to publish it too, and came second', async () => {
    const { gateway, other, crowd, noticed } = await start()
    const warming = vi.spyOn(Bundle.prototype, 'warmingUp')
    onTestFinished(() => warming.mockRestore())
    const { source } = gateway.core.bundle()
    const agents = { ...source.agents, bob: { ...source.agents.bob, groups: crowd.groups } }
    const publish = ({ core }) => core.publish({ ...source, agents, timezone: 'Asia/Tokyo' })

    const first = publish(gateway)
    await noticed()
    await sleep(500)
    const second = publish(other)
    await first
    expect(await debit(other)).toBe(200)

    const prepared = warming.mock.contexts.map(({ policies }) => policies)
    expect(prepared.includes(other.core.bundle().policies)).toBe(true)
    expect(other.core.bundle().version).toBe(gateway.core.bundle().version)
    expect(await second).toEqual({ generation: 2, changed: false })
  })

  it('gives way to a later edit of its files that another gateway has published', async () => {
    const { gateway, other, alice, bob, crowd, noticed } = await start()
    const later = { config: { agents: { bob, newcomer: { ...alice, key: keyOf('newcomer') } } } }

    const reloading = gateway.reload({ config: { agents: { alice, bob, crowd } } })
    await noticed()
    gateway.write(later)
    await other.reload(later)

    expect((await reloading).body).toMatchObject({
      code: 'wrong_state',
      detail: expect.stringMatching(/files changed/),
    })
    expect((await gateway.agent('newcomer').call('debit', { account: 'a', amount: 1 })).status).toBe(200)
    expect((await gateway.reload()).body).toMatchObject({ generation: 2, changed: false, dead_keys: [] })
  })

  it('is not published if its edit is undone meanwhile, but does not give way twice in a row', async () => {
    const { gateway, alice, bob, crowd, noticed } = await start()
    const edit = { config: { agents: { bob, crowd } } }
    async function reloadAndUndo() {
      const earlier = await noticeOf(gateway)
      const reloading = gateway.reload(edit)
      await noticed(earlier)
      gateway.write({ config: { agents: { alice, bob } } })
      return (await reloading).body
    }

    expect(await reloadAndUndo()).toMatchObject({ code: 'wrong_state' })
    expect(await debit(gateway)).toBe(200)
    expect(await reloadAndUndo()).toMatchObject({ generation: 2, changed: true })
  })

  it('does not revive a key that was removed after it was announced', async () => {
    const { gateway, other, alice, bob, crowd, noticed } = await start()

    const reloading = gateway.reload({ config: { agents: { alice, bob, crowd } } })
    await noticed()
    await other.core.upkeep()
    const { source } = other.core.bundle()
    await other.core.publish({ ...source, agents: { bob: source.agents.bob } })
    await reloading

    expect([await debit(other), await debit(gateway)]).toEqual([401, 401])
    expect(other.core.bundle().generation).toBe(3)
  })
})

it.each(stores)(
  'starts on a later edit that was published while it read its files, on $name',
  async (store) => {
    const config = bankConfig((await startUpstream()).url)
    const gateway = await startTestGateway({ config, store })
    gateway.write({ policy: TRUSTED })
    const earlier = loadConfig(gateway.configFile)
    await gateway.reload({ policy: `${PERMIT_ALL} @id("closed") forbid (principal, action, resource);` })

    const slow = await startGateway(earlier, { log: recordingLog() })
    onTestFinished(() => slow.close(0))

    expect(slow.core.bundle().generation).toBe(2)
    expect(await debit(gateway)).toBe(403)
  },
)

it('lets other work run between the rules that it compiles', async () => {
  const rules = Array.from({ length: 20 }, (_, n) => PERMIT_ALL.replace('all', `rule${n}`)).join('\n')
  const { bundle } = loadConfig(join(root, 'policies/payments/holdgate.yaml'), { withoutSecrets: true })
  let [now, pauses] = [0, 0]
  const clock = { monotonic: () => (now += 10), sleep: async () => void pauses++ }

  const policies = await inTurns(
    compilingPolicies({ ...bundle, policies: [{ file: 'a', text: rules }] }),
    clock,
  )

  expect(policies.rules.length).toBeGreaterThanOrEqual(20)
  expect(pauses).toBeGreaterThan(40)
})

it('reads the same configuration in a thread of its own', async () => {
  const gateway = await startTestGateway({ config: bankConfig('http://127.0.0.1:1') })
  const { readConfig } = await import(pathToFileURL(join(builtCli(), '../../server/config-reader.js')).href)
  const { locate, ...expected } = loadConfig(gateway.configFile)

  const reading = await readConfig(gateway.configFile)
  const mistakes = [{ message: 'No.', path: ['meters', 'team_spend', 'limit'] }]

  expect(reading.config).toStrictEqual(expected)
  expect(await reading.locate(mistakes)).toEqual(mistakes.map(locate))
  reading.close()
})

it('says so when a removed agent is put back with its old key', async () => {
  const config = bankConfig((await startUpstream()).url)
  const gateway = await startTestGateway({ config })
  await gateway.reload({ config: { agents: { bob: config.agents.bob } } })
  gateway.write({ config })

  const { stdout } = await runCli(['reload', '--url', gateway.adminUrl], {
    env: { HOLDGATE_OPERATOR_KEY: keyOf('olga') },
  })

  expect(stdout).toContain('The key of alice was removed or replaced before, and stays dead.')
  expect(await debit(gateway)).toBe(401)
  expect((await gateway.reload()).body.dead_keys).toEqual(['alice'])
})
