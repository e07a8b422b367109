import { describe, expect, it } from 'vitest'
import { verifyLedger } from '../../gateway/audit/verify.ts'
import type { Ledger } from '../../gateway/ledger/ledger.ts'
import { decodeEntry } from '../../gateway/model/journal-codec.ts'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { during } from '../support/ledger.ts'
import { startRedis } from '../support/redis.ts'
import { startUpstream } from '../support/upstream.ts'
import { altered } from './ledgers.ts'
import { mixedTraffic, startRichGateway } from './traffic.ts'

const entriesOf = async (ledger: Ledger) => (await ledger.journal(0, { limit: 10_000 })).map(decodeEntry)

describe.each(stores)('on $name', (store) => {
  it('passes mixed traffic, from the start and from wherever it is trimmed', async () => {
    const { gateway, bank } = await startRichGateway({ store })
    await mixedTraffic(gateway, bank)
    const { ledger } = gateway.core
    const entries = await entriesOf(ledger)

    const report = await verifyLedger(ledger)

    expect(report.findings).toEqual([])
    expect(report).toMatchObject({
      ok: true,
      entries: entries.length,
      decisions: entries.filter(({ judged }) => judged).length,
      runs: [{ shard: 0, first: 1, last: entries.length }],
      notes: [expect.stringContaining('Releases past a limit in shadow mode: 1,')],
    })
    expect(report.counters).toBeGreaterThan(10)
    expect(new Set(entries.map(({ judged }) => judged?.stage))).toEqual(
      new Set([undefined, 'arrival', 'approval', 'resend']),
    )

    for (let through = 1; through < entries.length; through += through < 90 ? 29 : 2) {
      await ledger.trimJournal(0, through)
      const trimmed = await verifyLedger(ledger)
      expect(trimmed.findings, `trimmed through ${through}`).toEqual([])
      expect(trimmed.decisions).toBe(entries.slice(through).filter(({ judged }) => judged).length)
      expect(trimmed.notes[0]).toContain(
        `is read from entry ${through + 1}. Earlier decisions were not checked`,
      )
    }
  })

  it('notes a real cost that passes a limit, and passes', async () => {
    const { gateway, bank } = await startRichGateway({ store })
    bank.answerNext({ body: { words: 40 } })
    await gateway.agent().call('write', { account: 'a' })

    expect(await verifyLedger(gateway.core.ledger)).toMatchObject({
      ok: true,
      notes: [
        expect.stringContaining('Real costs above their estimate that took a meter past its limit: 1,'),
      ],
    })
  })

  it('passes a refusal for too many pending calls, an expiry, and a call approved without a hold', async () => {
    const config = { limits: { pending_per_agent: 1 }, approvals: { finance: { hold: false } } }
    const { gateway } = await startRichGateway({ store, config })
    const debit = (amount: number) => gateway.agent().call('debit', { account: 'a', amount })
    const { id } = await debit(21)
    expect((await debit(22)).body.code).toBe('too_many_pending')
    expect((await gateway.operator().post(`/v1/calls/${id}/approve`)).body.state).toBe('committed')
    await gateway.reload({ config: { approvals: { finance: { expires: '100ms' } } } })
    const expiring = await debit(23)
    expect((await gateway.agent().get(`/v1/calls/${expiring.id}?wait=30s`)).body.state).toBe('expired')

    expect(await verifyLedger(gateway.core.ledger)).toMatchObject({ findings: [], decisions: 4, notes: [] })
  })

  it('compares live counters that move before and after every look at the ledger', async () => {
    const bank = await startUpstream()
    const gateway = await startTestGateway({ store, config: bankConfig(bank.url, 1000) })
    const { ledger } = gateway.core
    const debit = () => gateway.agent().call('debit', { account: 'a', amount: 1 })
    await debit()
    const busy = altered(ledger, {
      async read(...args) {
        await debit()
        return ledger.read(...args).finally(debit)
      },
      head: (shard) => ledger.head(shard).finally(debit),
    })

    expect(await verifyLedger(busy)).toMatchObject({ ok: true, decisions: 1, counters: 1, notes: [] })
    expect(bank.arrivals.length).toBeGreaterThan(5)
  })

  it('says so when trimming overtakes it', async () => {
    const bank = await startUpstream()
    const gateway = await startTestGateway({ store, config: bankConfig(bank.url) })
    const { ledger } = gateway.core
    for (let n = 0; n < 20; n++) await gateway.agent().call('debit', { account: 'a', amount: 1 })
    const overtaken = altered(ledger, {
      journal: (...args) => ledger.journal(...args).finally(() => ledger.trimJournal(0, 30)),
    })

    const report = await verifyLedger(overtaken)

    expect(report).toMatchObject({
      ok: true,
      runs: [
        { first: 1, last: 16 },
        { first: 31, last: 41 },
      ],
    })
    expect(report.notes[0]).toBe('Shard 0: entries 17 to 30 were trimmed before they could be read.')
  })
})

describe('on a Redis of its own', () => {
  async function start(config: object = {}, shards = 1) {
    const redis = await during(startRedis())
    const bank = await startUpstream()
    const store = { name: 'redis', open: async () => ({ url: redis.url, shards }) }
    const gateway = await startTestGateway({ store, config: { ...bankConfig(bank.url), ...config } })
    const debit = (agent = 'alice') => gateway.agent(agent).call('debit', { account: 'a', amount: 20 })
    return { gateway, bank, debit, client: redis.client, ledger: gateway.core.ledger }
  }

  it('reads every shard', async () => {
    const names = [...'abcdefghijkl']
    const agents = Object.fromEntries(
      names.map((name) => [name, { tenant: name, attributes: { team: 'x' } }]),
    )
    const { debit, ledger } = await start({ agents }, 3)
    await Promise.all([...names, ...names, ...names].map(debit))

    const report = await verifyLedger(ledger)

    expect(report).toMatchObject({ ok: true, decisions: 36, counters: 12 })
    expect(report.runs.map(({ shard, last }) => [shard, last > 1])).toEqual([
      [0, true],
      [1, true],
      [2, true],
    ])
  })

  it('reports an entry deleted from the ledger as a gap, and nothing else', async () => {
    const { debit, client, ledger } = await start()
    for (let n = 0; n < 3; n++) await debit()
    await client.xdel((await client.keys('*journal'))[0], '4-0')

    expect((await verifyLedger(ledger)).findings).toMatchObject([
      { kind: 'gap', seq: 4, message: 'Entry 4 is missing.' },
    ])
  })

  it('fails a halted shard, and passes it with a note once it is resumed', async () => {
    const { gateway, bank, debit, client, ledger } = await start()
    await debit()
    const answer = bank.pause()
    const forgotten = debit()
    await expect.poll(() => bank.arrivals).toHaveLength(2)
    await client.flushall()
    await expect.poll(async () => (await ledger.head(0)).halted).toBeDefined()
    expect((await verifyLedger(ledger)).findings).toMatchObject([
      { kind: 'gap', message: expect.stringContaining('halted') },
    ])

    expect((await gateway.operator().post('/v1/resume')).status).toBe(200)
    answer()
    await forgotten
    await expect.poll(async () => (await debit()).status).toBe(429)

    const report = await verifyLedger(ledger)
    expect(report.findings).toEqual([])
    expect(report.notes).toEqual([
      expect.stringContaining('had lost history when olga resumed it'),
      expect.stringContaining('Calls settled after the ledger had lost their release: 1,'),
    ])
  })
})
