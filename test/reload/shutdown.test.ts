// `holdgate serve` as a process: how it stops, and what it logs.

import { describe, expect, it } from 'vitest'
import { keyOf, stores } from '../support/gateway.ts'
import { approve, debit, startBank, stateOf } from '../support/live-bank.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

describe.each(stores)('on $name', (store) => {
  it('on SIGTERM turns unready, takes no call or vote, ends waits, and settles what is in flight', async () => {
    const { alice, olga, gateway, bank, amounts } = await startBank({ store, child: true })
    const [approved, left] = [await debit(alice, 30), await debit(alice, 40)]
    const waiting = alice.get(`/v1/calls/${left.id}?wait=5m`)
    const resume = bank.pause()
    const running = Promise.all([debit(alice, 10), approve(olga, approved.id)])
    await expect.poll(amounts).toHaveLength(2)

    const stopped = gateway.stop()
    await expect.poll(async () => (await olga.get('/readyz')).status).toBe(503)
    expect((await waiting).body.state).toBe('pending')
    const refused = await debit(alice, 1).catch(() => ({ status: 503 }))
    expect([refused.status, (await approve(olga, left.id)).status]).toEqual([503, 503])
    resume()

    expect(await running).toMatchObject([{ state: 'committed' }, { body: { state: 'committed' } }])
    expect(await stopped).toBe(0)
    await gateway.start()
    expect(amounts().sort()).toEqual([10, 30])
    expect(await readingOf(alice)).toEqual({ committed: 40, held: 40 })
    expect(await stateOf(alice, left.id)).toBe('pending')
  })

  it('keeps the hold of a call that outlasts --drain', async () => {
    const { alice, gateway, bank, amounts } = await startBank({ store, child: true, flags: ['--drain=50ms'] })
    const other = await gateway.sibling({ child: false })
    bank.answerNext('hang')
    const running = debit(alice, 10).catch(() => undefined)
    await expect.poll(amounts).toEqual([10])

    expect(await gateway.stop()).toBe(0)

    expect((await running)?.status).not.toBe(200)
    expect(gateway.logs).toContainEqual(expect.objectContaining({ level: 'warn', calls: 1 }))
    expect(await readingOf(other.agent())).toEqual({ committed: 0, held: 10 })
  })

  it('logs no key, secret or argument, even at debug level and when things go wrong', async () => {
    const [bank, receiver] = [await startUpstream(), await startUpstream(() => ({ status: 500 }))]
    const signing = Buffer.from('thirty-two bytes of signing key!').toString('base64')
    const webhooks = [{ url: `${receiver.url}/SECRET-path?t=SECRET-query`, secret: `whsec_${signing}` }]
    const upstreams = { bank: { url: bank.url, headers: { authorization: 'Bearer SECRET-bank' } } }
    const env = { HOLDGATE_LOG_LEVEL: 'debug' }
    const rig = await startBank({ store, child: true, env, config: { upstreams, webhooks } })
    const { alice, olga, gateway, config } = rig
    bank.answerNext({ body: { token: 'SECRET-answer' } }, 'reset')

    for (const amount of [1, 2, 500, 'x']) await alice.call('debit', { account: 'SECRET-argument', amount })
    await approve(olga, (await alice.call('debit', { account: 'SECRET-argument', amount: 30 })).id)
    await debit(gateway.agent('nobody', 'SECRET-wrong-key'), 1)
    const badSections = [
      { agents: { alice: { key_sha256: 'SECRET-in-place-of-its-hash' } } },
      { agents: { ...config.agents, carl: { key: keyOf('alice') } } },
      { webhooks: [{ url: 'SECRET-url', secret: 'SECRET-signing' }] },
      {
        upstreams: { bank: { url: 'http://user:SECRET@127.0.0.1', headers: { authorization: 'SECRET\n1' } } },
      },
      { store: 'redis://:SECRET@127.0.0.1:port' },
    ]
    for (const bad of badSections) {
      const answer = await gateway.reload({ config: { ...config, ...bad } })
      expect(answer.status).toBe(400)
      expect(answer.text).not.toMatch(/SECRET|test-key-of/)
    }
    await expect.poll(() => JSON.stringify(gateway.logs)).toMatch(/A webhook failed/)
    await gateway.stop()

    expect(bank.arrivals).toHaveLength(3)
    for (const line of gateway.logs) expect(line).toHaveProperty('level')
    for (const secret of ['SECRET', 'test-key-of', signing]) {
      expect(JSON.stringify(gateway.logs)).not.toContain(secret)
    }
  })
})
