import type { ServerResponse } from 'node:http'
import { request } from 'undici'
import { describe, expect, it } from 'vitest'
import { bankConfig, keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const FIVE = { account: 'a', amount: 5 }
const keyed = (key) => ({ 'idempotency-key': key })

describe.each(stores)('on $name', (store) => {
  async function start({ upstream = {}, tool = {} } = {}) {
    const bank = await startUpstream()
    const config = bankConfig(bank.url)
    Object.assign(config.upstreams.bank, upstream)
    Object.assign(config.tools.debit, tool)
    const gateway = await startTestGateway({ store, config })
    return { bank, gateway, alice: gateway.agent() }
  }

  it.each([
    [201, 'committed', { committed: 5, held: 0 }],
    [204, 'committed', { committed: 5, held: 0 }],
    [402, 'failed', { committed: 0, held: 0 }],
    [307, 'in_doubt', { committed: 0, held: 5 }],
    [408, 'in_doubt', { committed: 0, held: 5 }],
    [502, 'in_doubt', { committed: 0, held: 5 }],
  ])("passes on the upstream's %i, and the call is %s", async (status, state, reading) => {
    const { bank, alice } = await start()
    const headers = { 'x-request-id': 'r1', 'holdgate-state': 'other', 'x-should-retry': 'true' }
    bank.answerNext({ status, headers, body: '{"id": 12345678901234567890}' })

    const answer = await alice.call('debit', FIVE)

    expect(answer).toMatchObject({
      status,
      state,
      text: status === 204 ? '' : '{"id": 12345678901234567890}',
    })
    expect(answer.headers).toMatchObject({
      'x-request-id': 'r1',
      'x-should-retry': String(state !== 'in_doubt'),
    })
    expect(bank.arrivals).toHaveLength(1)
    expect(await readingOf(alice)).toEqual(reading)
  })

  it("marks the stand-in for a lost answer, and passes on no mark of the upstream's", async () => {
    const { bank, gateway, alice } = await start()
    const marks = { 'holdgate-answer': 'lost', 'idempotent-replayed': 'true' }
    bank.answerNext({ status: 200, headers: marks, body: '{}' })
    const answered = await alice.call('debit', FIVE)
    bank.answerNext('reset')
    const { id } = await alice.call('debit', FIVE, keyed('k'))
    await gateway.operator().post(`/v1/calls/${id}/resolve`, { outcome: 'committed' })

    expect(Object.keys(answered.headers).filter((name) => name in marks)).toEqual([])
    expect(await alice.call('debit', FIVE, keyed('k'))).toMatchObject({ status: 200, headers: marks })
  })

  it('refuses a query, which the upstream would never see', async () => {
    const { bank, alice } = await start()

    const answer = await alice.post('/v1/tools/debit?dry_run=true', FIVE)

    expect(answer).toMatchObject({ status: 400, body: { code: 'invalid_arguments' } })
    expect(bank.arrivals).toEqual([])
  })

  it('passes on an answer whose header is not ASCII', async () => {
    const { bank, alice } = await start()
    const name = Buffer.from('résumé €.pdf').toString('latin1')
    bank.answerWith((_, response) => {
      response.writeHead(200, { 'x-file': name }).end(Buffer.from('done'))
      return 'hang'
    })

    expect(await alice.call('debit', FIVE)).toMatchObject({
      status: 200,
      text: 'done',
      headers: { 'x-file': name },
    })
  })

  it.each(['reset', 'hang'])('gives nothing back when the upstream acts and then: %s', async (reply) => {
    const { bank, alice } = await start({ upstream: { timeout: '2s' } })
    bank.answerNext(reply)

    const first = await alice.call('debit', FIVE, keyed('k'))
    const again = await alice.call('debit', FIVE, keyed('k'))

    for (const answer of [first, again]) {
      expect(answer).toMatchObject({
        status: 504,
        state: 'in_doubt',
        body: { code: 'outcome_unknown', call: first.id },
      })
      expect(answer.headers['x-should-retry']).toBe('false')
    }
    expect(bank.arrivals).toHaveLength(1)
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 5 })
  })

  it('gives the hold and the key back when nothing could be sent', async () => {
    const { bank, gateway, alice } = await start()
    await bank.close()

    const answer = await alice.call('debit', FIVE, keyed('k'))

    expect(answer).toMatchObject({ status: 502, state: 'failed', body: { code: 'upstream_unreachable' } })
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
    const other = await startUpstream()
    await gateway.reload({ config: { upstreams: { bank: { url: other.url } } } })
    expect((await alice.call('debit', FIVE, keyed('k'))).state).toBe('committed')
    expect(other.arrivals).toHaveLength(1)
  })

  it('sends once for one idempotency key: in parallel, quoted or bare, and after a restart', async () => {
    const { bank, gateway, alice } = await start()
    const resume = bank.pause()
    const early = []
    const racing = together(5, async () => early.push(await alice.call('debit', FIVE, keyed('order-1'))))
    await expect.poll(() => early.map((answer) => answer.body.code)).toEqual(Array(4).fill('in_progress'))
    resume()
    await racing
    await gateway.restart()

    const replay = await alice.call('debit', '{"amount": 5, "account": "a"}', keyed('"order-1"'))
    const changed = await alice.call('debit', { ...FIVE, amount: 6 }, keyed('order-1'))

    expect(replay).toMatchObject({ status: 200, id: early[4].id, text: early[4].text })
    expect(replay.headers['idempotent-replayed']).toBe('true')
    expect(changed).toMatchObject({ status: 422, body: { code: 'idempotency_conflict' } })
    expect(bank.arrivals.map((arrival) => arrival.headers['idempotency-key'])).toEqual([replay.id])
    expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
  })

  it('scopes a key to its agent, and does not spend it on a denial', async () => {
    const { bank, gateway, alice } = await start()

    expect((await alice.call('debit', { ...FIVE, amount: 51 }, keyed('k'))).status).toBe(429)
    expect((await alice.call('debit', FIVE, keyed('k'))).status).toBe(200)
    expect((await gateway.agent('bob').call('debit', FIVE, keyed('k'))).status).toBe(200)

    expect(bank.arrivals).toHaveLength(2)
  })

  it('settles a call whose caller hung up', async () => {
    const { bank, gateway, alice } = await start()
    const resume = bank.pause()
    const hangUp = new AbortController()
    const calling = open(gateway, hangUp.signal)
    await expect.poll(() => bank.arrivals.length).toBe(1)

    hangUp.abort()
    await expect(calling).rejects.toThrow()
    resume()

    await expect.poll(() => readingOf(alice)).toEqual({ committed: 5, held: 0 })
  })

  describe('a stream', () => {
    async function startStream() {
      const charges = { team_spend: { amount: 'args.amount', settle: 'result.cost' } }
      const { bank, gateway, alice } = await start({ tool: { charges } })
      let upstream: ServerResponse
      bank.answerWith((_, response) => {
        upstream = response.writeHead(200, { 'content-type': 'text/event-stream' })
        upstream.write('data: {"step":1}\n\n')
        return 'hang'
      })
      const { headers, body } = await open(gateway)
      const chunks = body[Symbol.asyncIterator]()
      expect(String((await chunks.next()).value)).toBe('data: {"step":1}\n\n')
      expect(headers['holdgate-state']).toBe('released')
      return { alice, upstream, chunks, id: headers['holdgate-call'] }
    }

    it('flows before it ends, and has settled when it does', async () => {
      const { alice, upstream, chunks } = await startStream()
      expect(await readingOf(alice)).toEqual({ committed: 0, held: 5 })

      upstream.end('data: {"cost":2}\n\n')

      expect(String((await chunks.next()).value)).toBe('data: {"cost":2}\n\n')
      expect((await chunks.next()).done).toBe(true)
      expect(await readingOf(alice)).toEqual({ committed: 2, held: 0 })
    })

    it('settles its real cost after the caller has left', async () => {
      const { alice, upstream, chunks, id } = await startStream()

      await chunks.return()
      expect((await alice.get(`/v1/calls/${id}?wait=200ms`)).body.state).toBe('released')
      upstream.end('data: {"cost":2}\n\n')

      expect((await alice.get(`/v1/calls/${id}?wait=30s`)).body.charges).toEqual({ team_spend: 2 })
    })

    it('breaks for the caller if it breaks off, and stays in doubt', async () => {
      const { alice, upstream, chunks, id } = await startStream()

      upstream.destroy()

      await expect(chunks.next()).rejects.toThrow()
      expect((await alice.get(`/v1/calls/${id}?wait=30s`)).body.state).toBe('in_doubt')
      expect(await readingOf(alice)).toEqual({ committed: 0, held: 5 })
    })
  })
})

function open(gateway, signal?) {
  const headers = { 'x-api-key': keyOf('alice'), 'content-type': 'application/json' }
  return request(`${gateway.url}/v1/tools/debit`, {
    method: 'POST',
    headers,
    body: JSON.stringify(FIVE),
    signal,
  })
}
