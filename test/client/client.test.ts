import { describe, expect, it } from 'vitest'
import { Holdgate, type HoldgateOptions } from '../../gateway/client/index.ts'
import { afterTest } from '../support/after-test.ts'
import { bankConfig, keyOf, PERMIT_ALL, startTestGateway } from '../support/gateway.ts'
import { startProxy } from '../support/tcp-proxy.ts'
import { startUpstream } from '../support/upstream.ts'

const policy = `${PERMIT_ALL}
@id("closed") @reason("That account is closed.")
forbid (principal, action, resource) when { context.args.account == "closed" };
@id("large") @approval("finance")
forbid (principal, action, resource) when { context.args.amount > 20 };`

const SMALL = { account: 'acme', amount: 5 }
const LARGE = { account: 'acme', amount: 30 }

/** The client reaches a real gateway through a proxy that can lose answers. */
async function start(options: Partial<HoldgateOptions> = {}, expires = '1h') {
  const bank = await startUpstream()
  const config = { ...bankConfig(bank.url), approvals: { finance: { expires } } }
  const gateway = await startTestGateway({ config, policy })
  const proxy = await startProxy({ port: Number(new URL(gateway.url).port) })
  afterTest(proxy.stop)
  const client = new Holdgate({ url: `http://127.0.0.1:${proxy.port}/`, key: keyOf('alice'), ...options })
  const olga = gateway.operator()
  const firstCall = async (state: string) => {
    const list = async () => (await olga.get(`/v1/calls?state=${state}`)).body.items
    await expect.poll(list).toHaveLength(1)
    return (await list())[0].id
  }
  return { bank, gateway, proxy, client, olga, firstCall }
}

describe('outcomes', () => {
  it("gives the upstream's answer, and takes a new key for each call", async () => {
    const { client, bank } = await start()

    const results = [await client.call('debit', SMALL), await client.call('debit', SMALL)]

    expect(results).toMatchObject(Array(2).fill({ outcome: 'committed', status: 200, body: { ok: true } }))
    expect(bank.arrivals.map(({ headers }) => headers['idempotency-key'])).toEqual(
      results.map((it) => it.call),
    )
  })

  it('returns refusals with their codes, reasons and readings', async () => {
    const { client, bank, gateway } = await start()
    const stranger = new Holdgate({ url: gateway.url, key: 'not-a-key' })

    expect(await client.call('debit', { account: 'closed', amount: 1 })).toMatchObject({
      outcome: 'refused',
      code: 'denied',
      rules: ['closed'],
      reasons: { closed: 'That account is closed.' },
    })
    expect(await client.call('debit', { account: 'acme', amount: 51 })).toMatchObject({
      code: 'limit_exceeded',
      meters: { team_spend: { after: 51, limit: 50 } },
    })
    expect(await client.call('debit', { account: 'acme' })).toMatchObject({ code: 'invalid_arguments' })
    expect(await client.call('../calls', SMALL)).toMatchObject({ code: 'not_found' })
    expect(await stranger.call('debit', SMALL)).toMatchObject({ outcome: 'refused', code: 'unauthenticated' })
    expect(bank.arrivals).toEqual([])
  })

  it("does not take an upstream's problem for the gateway's", async () => {
    const { client, bank } = await start()
    const reply = { headers: { 'content-type': 'application/problem+json' }, body: { code: 'overloaded' } }
    bank.answerNext({ ...reply, status: 402 }, { ...reply, status: 503 })

    expect(await client.call('debit', SMALL)).toMatchObject({
      outcome: 'failed',
      status: 402,
      body: reply.body,
    })
    expect(await client.call('debit', SMALL)).toMatchObject({ outcome: 'unknown', status: 503 })
    expect(bank.arrivals).toHaveLength(2)
  })

  it("does not follow an upstream's redirect", async () => {
    const { client, bank } = await start()
    bank.answerNext({ status: 307, headers: { location: `${bank.url}/elsewhere` } })

    expect(await client.call('debit', SMALL)).toMatchObject({ outcome: 'unknown', status: 307 })
    expect(bank.arrivals).toHaveLength(1)
  })

  it.each([
    ['text', 'text/plain', Buffer.from('réglé'), 'réglé'],
    ['bytes', 'application/pdf', Buffer.from([255, 0, 7]), new Uint8Array([255, 0, 7])],
    ['a stream', 'text/event-stream', Buffer.from('data: 1\n\n'), 'data: 1\n\n'],
  ])('reads %s', async (_, type, sent, body) => {
    const { client, bank } = await start()
    bank.answerWith((_, response) => {
      response.writeHead(200, { 'content-type': type }).end(sent)
      return 'hang'
    })

    const result = await client.call('debit', SMALL)

    expect(result).toMatchObject({ outcome: 'committed', body })
    expect(await client.wait(result.call)).toMatchObject({ outcome: 'committed', body })
  })

  it.each(['committed', 'failed'])('leaves a call in doubt alone, and learns that it %s', async (outcome) => {
    const { client, bank, olga } = await start()
    bank.answerNext('reset')

    const { call, idempotencyKey, ...first } = await client.call('debit', SMALL)
    await olga.post(`/v1/calls/${call}/resolve`, { outcome })

    expect(first.outcome).toBe('unknown')
    expect(await client.wait(call)).toMatchObject({ outcome })
    expect(await client.call('debit', SMALL, { idempotencyKey })).toEqual({ outcome, call, idempotencyKey })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('takes no answer of the upstream for the stand-in of a lost one', async () => {
    const { client, bank } = await start()
    bank.answerWith((_, response) => {
      const headers = { 'content-type': 'application/json', 'holdgate-answer': 'lost' }
      const call = response.req.headers['idempotency-key']
      response.writeHead(200, headers).end(JSON.stringify({ call, state: 'committed' }))
      return 'hang'
    })

    const result = await client.call('debit', SMALL)

    expect(result).toMatchObject({ outcome: 'committed', status: 200, body: { call: result.call } })
  })
})

describe('retries', () => {
  it('debits once when the answer is lost', async () => {
    const { client, bank, proxy } = await start()
    proxy.cutAfter('POST /v1/tools/debit')

    expect(await client.call('debit', SMALL)).toMatchObject({ outcome: 'committed', body: { ok: true } })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('follows a call that is still running when its connection breaks', async () => {
    const methods = []
    const watching = (url, init) => {
      methods.push(init.method)
      return fetch(url, init)
    }
    const { client, bank, proxy } = await start({ fetch: watching })
    const resume = bank.pause()

    const calling = client.call('debit', SMALL)
    await expect.poll(() => bank.arrivals).toHaveLength(1)
    proxy.cut()
    await expect.poll(() => methods).toContain('GET')
    resume()

    expect(await calling).toMatchObject({ outcome: 'committed', body: { ok: true } })
    expect(bank.arrivals).toHaveLength(1)
  })

  it.each([
    ['revoked', (gateway) => gateway.reload({ config: { agents: { bob: { attributes: { team: 'a' } } } } })],
    ['frozen', (gateway) => gateway.operator().patch('/v1/agents/alice', { frozen: true })],
  ])('never says "refused" for a debit that got through before its agent was %s', async (what, stopAgent) => {
    const { gateway, bank } = await start()
    let tries = 0
    const losesFirstAnswer = async (url, init) => {
      const response = await fetch(url, init)
      if (++tries > 1) return response
      await stopAgent(gateway)
      return new Response('Bad Gateway', { status: 502 })
    }
    const client = new Holdgate({ url: gateway.url, key: keyOf('alice'), fetch: losesFirstAnswer })

    const { outcome } = await client.call('debit', SMALL)

    expect(outcome).toBe(what === 'revoked' ? 'unknown' : 'committed')
    expect(bank.arrivals).toHaveLength(1)
  })

  it('gives up with a key that makes a later repeat safe', async () => {
    const { client, bank, proxy } = await start({ retries: 0 })
    proxy.cutAfter('POST /v1/tools/debit')

    const { outcome, idempotencyKey } = await client.call('debit', SMALL)

    expect(outcome).toBe('unknown')
    expect(await client.call('debit', SMALL, { idempotencyKey })).toMatchObject({ outcome: 'committed' })
    expect(await client.call('debit', LARGE, { idempotencyKey })).toMatchObject({
      outcome: 'refused',
      code: 'idempotency_conflict',
    })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('tries an unreachable upstream again, as often as it is told', async () => {
    const { client, bank, olga } = await start({ retries: 1 })
    await bank.close()

    expect(await client.call('debit', SMALL)).toMatchObject({
      outcome: 'refused',
      code: 'upstream_unreachable',
    })
    expect((await olga.get('/v1/calls?state=failed')).body.items).toHaveLength(2)
  })

  it('says that nothing was sent to a gateway that is down, unless something may have been', async () => {
    const { gateway, bank } = await start()
    const options = { url: gateway.url, key: keyOf('alice'), retries: 1 }
    const stopsAfterAnswer = async (url, init) => {
      await (await fetch(url, init)).text()
      await gateway.stop()
      throw new Error('lost')
    }
    const client = new Holdgate(options)

    const lost = await new Holdgate({ ...options, fetch: stopsAfterAnswer }).call('debit', SMALL)

    expect(lost).toMatchObject({ outcome: 'unknown' })
    expect(await client.call('debit', SMALL)).toMatchObject({
      outcome: 'refused',
      code: 'gateway_unreachable',
    })
    const { idempotencyKey } = lost
    expect(await client.call('debit', SMALL, { idempotencyKey })).toMatchObject({ outcome: 'unknown' })
    expect(await client.wait('c_1')).toMatchObject({ outcome: 'unknown' })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('names a time-out, and a server that is not a gateway', async () => {
    const other = await startUpstream()
    const client = (timeoutMs) => new Holdgate({ url: other.url, key: 'key', retries: 0, timeoutMs })

    expect((await client(60_000).call('debit')).message).toContain('did not come from a holdgate')
    other.pause()
    expect((await client(50).call('debit')).message).toContain('timed out after 50 ms')
  })
})

describe('approvals', () => {
  it('waits for approval, through a broken connection', async () => {
    const { client, bank, olga, proxy, firstCall } = await start()

    const calling = client.call('debit', LARGE, { waitMs: Infinity })
    const call = await firstCall('pending')
    proxy.cut()
    await olga.post(`/v1/calls/${call}/approve`)

    expect(await calling).toMatchObject({ outcome: 'committed', call, body: { ok: true } })
    expect(bank.arrivals).toHaveLength(1)
  })

  it('stays pending when the wait runs out or is aborted, and reports a rejection', async () => {
    const { client, olga } = await start()

    const { call, idempotencyKey, ...first } = await client.call('debit', LARGE, { waitMs: 20 })
    const stop = new AbortController()
    const waiting = client.wait(call, { signal: stop.signal })
    stop.abort()

    expect(first).toMatchObject({ outcome: 'pending', awaiting: [{ approval: 'finance', votes: 0 }] })
    expect(await waiting).toMatchObject({ call })
    expect(await client.wait(call, { waitMs: 0 })).toEqual({ ...first, call })
    await olga.post(`/v1/calls/${call}/reject`)
    expect(await client.wait(call)).toMatchObject({ outcome: 'refused', code: 'rejected' })
    expect(await client.call('debit', LARGE, { idempotencyKey })).toMatchObject({ call, code: 'rejected' })
  })

  it('reports an expiry', async () => {
    const { client } = await start({}, '1s')

    expect(await client.call('debit', LARGE, { waitMs: Infinity })).toMatchObject({ code: 'expired' })
  })

  it('cancels, or says what happened if it is too late', async () => {
    const { client, olga } = await start()

    const first = await client.call('debit', LARGE)
    expect(await client.cancel(first.call)).toMatchObject({ outcome: 'refused', code: 'cancelled' })
    const second = await client.call('debit', LARGE)
    await olga.post(`/v1/calls/${second.call}/approve`)

    expect(await client.cancel(second.call)).toMatchObject({ outcome: 'committed' })
    expect(await client.wait('no-such-call')).toMatchObject({ outcome: 'unknown' })
  })
})

it('throws for its own bad arguments, before it sends anything', async () => {
  const { client, gateway, bank } = await start()

  expect(() => new Holdgate({ url: 'localhost:8080', key: 'key' })).toThrow('url must')
  expect(() => new Holdgate({ url: gateway.url, key: undefined })).toThrow('key must')
  await expect(client.call('debit', { account: 'a', amount: Number.NaN })).rejects.toThrow('"amount" is NaN')
  await expect(client.call('debit', SMALL, { idempotencyKey: '' })).rejects.toThrow('idempotencyKey must')
  await expect(client.call('debit', SMALL, { waitMs: -1 })).rejects.toThrow('waitMs must')
  expect(bank.arrivals).toEqual([])
})
