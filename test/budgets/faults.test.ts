// Budgets when a gateway is killed, or Redis goes away or forgets.

import { describe, expect, it } from 'vitest'
import { afterTest } from '../support/after-test.ts'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { startCluster, startProxy, startRedis, startReplica } from '../support/redis.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const DURABLE = { config: { appendonly: 'yes' } }

function debit(agent, amount, key?) {
  return agent.call('debit', { account: 'a', amount }, key && { 'idempotency-key': key })
}

async function stoppedAfterTest(starting) {
  const server = await starting
  afterTest(() => server.stop())
  return server
}

async function startOn(store, limit, change = (config) => config) {
  const bank = await startUpstream()
  const config = change(bankConfig(bank.url, limit))
  const gateway = await startTestGateway({ store: { name: 'own', open: async () => store }, config })
  return { bank, gateway, alice: gateway.agent() }
}

const untilServing = (agent) => expect.poll(async () => (await agent.get('/v1/meters')).status).toBe(200)

describe.each(stores)('on $name', (store) => {
  it('keeps counts, holds and idempotency keys through kill -9', async () => {
    const bank = await startUpstream()
    const gateway = await startTestGateway({ store, config: bankConfig(bank.url), child: true })
    const alice = gateway.agent()
    const answered = await debit(alice, 30, 'answered')
    bank.answerNext('hang')
    const cutOff = debit(alice, 15, 'cut-off').catch(() => 'broken')
    await expect.poll(() => bank.arrivals.length).toBe(2)

    await gateway.kill()
    await gateway.start()

    expect(await cutOff).toBe('broken')
    expect(await readingOf(alice)).toEqual({ committed: 30, held: 15 })
    expect(await debit(alice, 30, 'answered')).toMatchObject({
      status: 200,
      id: answered.id,
      text: answered.text,
    })
    expect((await debit(alice, 15, 'cut-off')).body.code).toMatch(/^(in_progress|outcome_unknown)$/)
    expect(statusCounts(await together(10, () => debit(alice, 1)))).toEqual({ 200: 5, 429: 5 })
    expect(bank.arrivals.map((arrival) => arrival.body.amount)).toEqual([30, 15, 1, 1, 1, 1, 1])
  })
})

it('answers 503 and sends nothing while Redis is down, then serves again by itself', async () => {
  const redis = await stoppedAfterTest(startRedis(DURABLE))
  const { bank, gateway, alice } = await startOn(redis.url, 50)
  await debit(alice, 30)

  await redis.kill()

  for (const answer of [await debit(alice, 1), await debit(alice, 1, 'k'), await alice.get('/v1/meters')]) {
    expect(answer).toMatchObject({
      status: 503,
      body: { code: 'ledger_unavailable' },
      headers: { 'retry-after': '1' },
    })
  }
  await expect.poll(async () => (await gateway.operator().get('/readyz')).status).toBe(503)
  expect(bank.arrivals).toHaveLength(1)

  await redis.restart()
  await untilServing(alice)

  expect([(await debit(alice, 20)).status, (await debit(alice, 1)).status]).toEqual([200, 429])
  expect(bank.arrivals).toHaveLength(2)
})

it('sends nothing on a hold whose reply was lost, and gives that hold back', async () => {
  const redis = await stoppedAfterTest(startRedis())
  const proxy = await stoppedAfterTest(startProxy(redis))
  const { bank, alice } = await startOn(proxy.url, 50)
  await debit(alice, 1)

  proxy.dropReplies(true)
  const answer = await debit(alice, 49)
  proxy.dropReplies(false)

  expect(answer.body.code).toBe('ledger_unavailable')
  await untilServing(alice)
  await expect.poll(() => readingOf(alice)).toEqual({ committed: 1, held: 0 })
  expect(bank.arrivals).toHaveLength(1)
})

it('charges exactly what it sent when the connection is cut during a step', async () => {
  const redis = await stoppedAfterTest(startRedis())
  const proxy = await stoppedAfterTest(startProxy(redis))
  const { bank, alice } = await startOn(proxy.url, 50)
  await debit(alice, 1)

  proxy.cutAfter('cut-here')
  const { status } = await alice.call('debit', { account: 'cut-here', amount: 10 })

  // The step may be repeated and confirmed in time, or not.
  expect([status, bank.arrivals.length]).toEqual(status === 200 ? [200, 2] : [503, 1])
  await untilServing(alice)
  await expect.poll(() => readingOf(alice)).toEqual({ committed: status === 200 ? 11 : 1, held: 0 })
})

it('refuses on a demoted primary, and finds the new one without a restart', async () => {
  const old = await stoppedAfterTest(startRedis())
  const next = await stoppedAfterTest(startReplica(old))
  const address = await stoppedAfterTest(startProxy(old))
  const { bank, alice } = await startOn({ url: address.url, wait_replicas: 1 }, 50)
  await debit(alice, 30)
  const written = async ({ client }) => /master_repl_offset:(\d+)/.exec(await client.info('replication'))[1]
  await expect.poll(async () => (await written(next)) === (await written(old))).toBe(true)

  await old.client.replicaof(next.host, next.port)
  expect((await debit(alice, 1)).body.code).toBe('ledger_unavailable')
  await next.client.replicaof('NO', 'ONE')
  address.redirect(next.port)

  await expect
    .poll(async () => (await debit(alice, 20, 'k')).status, { interval: 250, timeout: 60_000 })
    .toBe(200)
  expect((await debit(alice, 1)).status).toBe(429)
  expect(bank.arrivals.map((arrival) => arrival.body.amount)).toEqual([30, 20])
})

it('halts on a restored snapshot until an operator resumes', async () => {
  const redis = await stoppedAfterTest(startRedis())
  const { bank, gateway, alice } = await startOn(redis.url, 100)
  await debit(alice, 20)
  await redis.client.save()
  await debit(alice, 80)

  await redis.restart()

  await expect
    .poll(async () => (await debit(alice, 50)).body, { interval: 250 })
    .toMatchObject({
      code: 'ledger_unavailable',
      detail: expect.stringMatching(/resume/),
    })
  expect(bank.arrivals).toHaveLength(2)
  expect((await gateway.operator().post('/v1/resume')).status).toBe(200)
  expect((await debit(alice, 50)).status).toBe(200)
})

it("names Redis's address to operators and in the log, and never to agents", async () => {
  const redis = await stoppedAfterTest(startRedis())
  const replica = await stoppedAfterTest(startReplica(redis))
  const { gateway, alice } = await startOn({ url: redis.url, wait_replicas: 1 }, 50, (config) => ({
    ...config,
    agents: { alice: { ...config.agents.alice, scopes: ['holdgate:delegate'] } },
  }))
  const told = async () => (await debit(alice, 1)).body.detail
  const details = []

  await redis.client.config('SET', 'maxmemory', 1)
  details.push(await told())
  await redis.client.config('SET', 'maxmemory', 0)
  await replica.kill()
  details.push((await alice.post('/v1/tokens', {})).body.detail)
  await redis.kill()
  await expect.poll(told).toContain('cannot be reached')
  details.push(await told(), (await alice.get('/v1/meters')).body.detail)

  expect(details.map((detail) => detail.replace(/^.*nothing was sent\. /, ''))).toEqual([
    'Redis refused with OOM.',
    'The step is not known to be replicated (wait_replicas).',
    'Redis cannot be reached.',
    'Redis cannot be reached.',
  ])
  expect(JSON.stringify(gateway.logs)).toContain('0 of 1 replicas (wait_replicas) answered')
  expect((await gateway.operator().get('/v1/meters')).body.detail).toContain(`${redis.host}:${redis.port}`)
})

it('logs nothing but its own JSON lines on Redis Cluster', async () => {
  const { nodes } = await stoppedAfterTest(startCluster())
  const cluster = nodes.map(({ host, port }) => `${host}:${port}`)
  const gateway = await startTestGateway({
    store: { name: 'own', open: async () => ({ cluster }) },
    config: bankConfig((await startUpstream()).url),
    child: true,
  })

  expect((await debit(gateway.agent(), 1)).status).toBe(200)
  expect(await gateway.stop()).toBe(0)

  expect(gateway.logs.filter(({ level }) => level === undefined)).toEqual([])
})

it('charges three meters or none on Redis Cluster, for an agent named a}{b', async () => {
  const { nodes } = await stoppedAfterTest(startCluster())
  const meter = (limit) => ({ per: ['principal.id'], window: 'total', limit })
  const { bank, gateway } = await startOn(
    { cluster: nodes.map(({ host, port }) => `${host}:${port}`) },
    0,
    (config) => ({
      ...config,
      meters: { wide: meter(100), narrow: meter(3), other: meter(100) },
      tools: { debit: { ...config.tools.debit, charges: { wide: 'args.amount', narrow: 1, other: 2 } } },
      agents: { 'a}{b': { tenant: '{x}y}' } },
    }),
  )
  const agent = gateway.agent('a}{b')

  await together(10, () => debit(agent, 5))

  expect(bank.arrivals).toHaveLength(3)
  const { items } = (await agent.get('/v1/meters')).body
  expect(Object.fromEntries(items.map((item) => [item.meter, item.used]))).toEqual({
    wide: 15,
    narrow: 3,
    other: 6,
  })
})
