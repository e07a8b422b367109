import { once } from 'node:events'
import { connect } from 'node:net'
import { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { request } from 'undici'
import { describe, expect, it } from 'vitest'
import { startBank } from '../payloads/rig.ts'
import { afterTest } from '../support/after-test.ts'
import { keyOf } from '../support/gateway.ts'

const MB = 1_000_000
const memo = (bytes) => ({ memo: 'x'.repeat(bytes) })
const asBob = (gateway, args = {}) => gateway.agent('bob').call('debit', { account: 'b', amount: 1, ...args })

async function socketTo(url) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {})
  afterTest(() => socket.destroy())
  await once(socket, 'connect')
  return socket
}

function post(gateway, body, more = {}) {
  const headers = { authorization: `Bearer ${keyOf('alice')}`, 'content-type': 'application/json', ...more }
  return request(`${gateway.url}/v1/tools/debit`, { method: 'POST', headers, body })
}

describe('limits.bytes_in_flight', () => {
  it('refuses the agent that holds the most, even after it hangs up, and serves the others', async () => {
    const { bank, gateway, debit } = await startBank(undefined, {
      limits: { bytes_in_flight: '2.5MB' },
      tool: { keep: 'judged' },
    })
    const resume = bank.pause()
    const body = JSON.stringify({ account: 'a', amount: 1, ...memo(MB * 0.45) })
    const sockets = await Promise.all([1, 2, 3, 4].map(() => socketTo(gateway.url)))
    for (const socket of sockets) {
      socket.write(
        `POST /v1/tools/debit HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ${keyOf('alice')}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`,
      )
    }
    await expect.poll(() => bank.arrivals.length).toBe(4)
    for (const socket of sockets) socket.destroy()

    const refused = await debit(memo(MB * 0.45))
    expect([refused.status, refused.body.code]).toEqual([503, 'overloaded'])
    expect(refused.body.detail).toContain('limits.bytes_in_flight')
    const chunked = await post(gateway, Readable.from([body]))
    expect(await chunked.body.text()).toContain('limits.bytes_in_flight')
    const other = asBob(gateway, memo(MB * 0.45))
    await expect.poll(() => bank.arrivals.length).toBe(5)
    resume()
    expect((await other).state).toBe('committed')
    await expect.poll(async () => (await debit(memo(MB * 0.9))).state).toBe('committed')
  })

  const LARGE = Buffer.from(JSON.stringify(memo(12 * MB)))
  const answers = {
    'of known length': (response) => response.writeHead(200, { 'content-length': LARGE.length }).end(LARGE),
    'in chunks': (response) => response.writeHead(200).end(LARGE),
    compressed: (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(LARGE)),
  }
  it.each(Object.keys(answers))('reads answers %s only as there is room, and loses none', async (kind) => {
    const { bank, gateway, olga, debit } = await startBank(undefined, { limits: { bytes_in_flight: '13MB' } })
    const resume = bank.pause()
    bank.answerWith(({ path }, response) =>
      path.includes('/a/') ? answers[kind](response) && 'hang' : undefined,
    )
    const calls = [1, 2, 3, 4].map(() => post(gateway, '{"account":"a","amount":1}'))
    await expect.poll(() => bank.arrivals.length).toBe(4)
    resume()
    await Promise.race(calls)

    await expect
      .poll(async () => (await gateway.agent().call('none')).body.detail)
      .toContain('limits.bytes_in_flight')
    expect((await asBob(gateway)).state).toBe('committed')
    expect((await olga.get('/v1/calls?state=released')).body.items.length).toBeGreaterThanOrEqual(2)
    const sizes = await Promise.all(calls.map(async (call) => (await (await call).body.bytes()).length))
    expect(sizes).toEqual(calls.map(() => LARGE.length))
    bank.answerWith(() => undefined)
    expect((await debit(memo(MB / 2))).state).toBe('committed')
  })

  describe('a pipelined answer that waits behind a slow one', () => {
    async function queueAnswer() {
      const rig = await startBank(undefined, { limits: { bytes_in_flight: '13MB' } })
      rig.bank.answerWith(({ path }, response) => {
        if (path.includes('/slow/')) return 'hang'
        return path.includes('/large/') ? answers['of known length'](response) && 'hang' : undefined
      })
      const socket = await socketTo(rig.gateway.url)
      for (const body of ['slow', 'large'].map((account) => JSON.stringify({ account, amount: 1 }))) {
        socket.write(
          `POST /v1/tools/debit HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ${keyOf('alice')}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`,
        )
      }
      await expect
        .poll(async () => (await rig.olga.get('/v1/calls?state=committed')).body.items.length)
        .toBe(1)
      expect((await rig.debit(memo(MB / 2))).body.code).toBe('overloaded')
      return { ...rig, socket }
    }

    it('is given up when its caller hangs up', async () => {
      const { socket, debit } = await queueAnswer()
      socket.destroy()
      await expect.poll(async () => (await debit(memo(MB / 2))).state).toBe('committed')
    })

    it('is cut off when other answers need its room', async () => {
      const { bank, gateway, olga, socket } = await queueAnswer()
      const closed = once(socket.resume(), 'close')
      const resume = bank.pause()
      // One answer may pass the limit, so it takes two for one to wait.
      const others = [1, 2].map(() =>
        post(gateway, '{"account":"large","amount":1}', { authorization: `Bearer ${keyOf('bob')}` }).then(
          ({ body }) => body.on('error', () => {}),
        ),
      )
      await expect.poll(() => bank.arrivals.length).toBe(4)
      resume()

      await Promise.all([closed, ...others])
      const { items } = (await olga.get('/v1/calls?state=released')).body
      expect(items.map(({ args }) => args.account)).toEqual(['slow'])
    })
  })

  it('gives those who wait for an approval its answer only as there is room', async () => {
    const { bank, gateway, olga, debit } = await startBank(undefined, { limits: { bytes_in_flight: '13MB' } })
    bank.answerWith((_, response) => answers['of known length'](response) && 'hang')
    const { id } = await debit({ amount: 20 })
    const decisions = async () =>
      (await olga.get('/metrics')).text.match(/^holdgate_decisions_total\S* (\d+)/m)[1]
    const before = Number(await decisions())
    let answered = 0
    const calls = [1, 2, 3, 4].map(() =>
      post(gateway, '{"account":"a","amount":20}', { prefer: 'wait=30' }).finally(() => answered++),
    )
    await expect.poll(async () => Number(await decisions())).toBeGreaterThanOrEqual(before + 4)

    await olga.post(`/v1/calls/${id}/approve`)
    await Promise.race(calls)
    await sleep(1000)

    expect(answered).toBeLessThanOrEqual(2)
    const sizes = await Promise.all(calls.map(async (call) => (await (await call).body.bytes()).length))
    expect(sizes).toEqual(calls.map(() => LARGE.length))
    expect(bank.arrivals).toHaveLength(1)
  })
})

it('takes a body up to its upstream’s body_limit on every entrance, and names the limit that refuses one', async () => {
  const { gateway, alice, bank } = await startBank(undefined, {
    limits: { body: '1KB' },
    upstream: { body_limit: '20KB' },
  })
  const mcp = (name, args) =>
    alice.post('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } })
  const send = (bytes) => {
    const args = { amount: 1, ...memo(bytes) }
    return Promise.all([
      alice.call('debit', { account: 'a', ...args }),
      alice.post('/proxy/bank/accounts/a/debits', args),
      mcp('debit', { account: 'a', ...args }),
    ])
  }

  expect((await send(15_000)).map(({ status }) => status)).toEqual([200, 200, 200])
  for (const { status, body } of await send(25_000)) {
    expect([status, body.detail]).toEqual([413, expect.stringContaining('upstreams.bank.body_limit')])
  }
  for (const { body } of [
    await mcp('other', memo(2000)),
    await gateway.agent().post('/v1/tokens', memo(2000)),
  ]) {
    expect(body.detail).toContain('limits.body sets')
  }
  expect(bank.arrivals).toHaveLength(3)
})

it('records a frozen agent’s denials only up to limits.denial_bytes, and counts the rest', async () => {
  const { gateway, olga, debit } = await startBank(undefined, { limits: { denial_bytes: '100KB' } })
  await olga.patch('/v1/agents/alice', { frozen: true })
  for (let n = 0; n < 10; n++) expect((await debit(memo(30_000))).body.code).toBe('frozen')
  await asBob(gateway, { amount: 5000, ...memo(30_000) })
  await gateway.core.upkeep()

  const entries = async (kind) => (await olga.get(`/v1/journal?kind=${kind}`)).body.items
  expect((await entries('denied')).map(({ agent }) => agent)).toEqual(['alice', 'alice', 'alice', 'bob'])
  expect((await entries('denials')).reduce((sum, { detail }) => sum + detail.count, 0)).toBe(7)
})

it('closes silent connections first at limits.connections, and then refuses by name', async () => {
  const { bank, gateway, debit } = await startBank(undefined, { limits: { connections: 2 } })
  const silent = [await socketTo(gateway.url), await socketTo(gateway.url)]
  const closed = Promise.all(silent.map((socket) => once(socket.resume(), 'close')))
  const resume = bank.pause()
  const calls = []
  for (const count of [1, 2]) {
    calls.push(debit({}))
    await expect.poll(() => bank.arrivals.length).toBe(count)
  }
  await closed

  const refused = await debit({})
  expect([refused.status, refused.body.detail]).toEqual([503, expect.stringContaining('limits.connections')])
  resume()
  expect((await Promise.all(calls)).map(({ state }) => state)).toEqual(['committed', 'committed'])
})
