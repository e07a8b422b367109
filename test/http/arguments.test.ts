// What the rules read is what the upstream gets, however the request was written.

import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { json } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

const policy = `
@id("pay") permit (principal, action == Action::"pay", resource);
@id("ceiling") @reason("At most 100.")
forbid (principal, action == Action::"pay", resource) when { context.args.amount > 100 };
@id("order") permit (principal, action == Action::"order", resource);
@id("total") forbid (principal, action == Action::"order", resource)
when { context.args.quantity * context.args.price > 1000 };
@id("out") permit (principal, action == Action::"write", resource) when { context.args.path like "/repo/out/*" };`

const tool = (name, properties, more = {}) => ({
  upstream: 'api',
  route: `POST /${name}`,
  input: { type: 'object', required: Object.keys(properties), properties, ...more },
})
const tools = {
  pay: tool('pay', { amount: { type: 'integer' } }, { additionalProperties: true }),
  order: tool('order', { quantity: { type: 'integer' }, price: { type: 'integer' } }),
  write: tool('write', { path: { type: 'string', format: 'path' } }),
}

async function start(store?) {
  const api = await startUpstream()
  const config = {
    upstreams: { api: { url: api.url } },
    tools,
    agents: { alice: {} },
    operators: { olga: { roles: ['admin'] } },
    limits: { body: 4096 },
  }
  const gateway = await startTestGateway({ store, config, policy })
  /** Resolves when the answer comes, whether or not the request has ended. */
  async function send(headers, write) {
    const request = httpRequest(`${gateway.url}/v1/tools/pay`, { method: 'POST', headers, agent: false })
    write(request)
    const [response] = await once(request, 'response')
    const body = await json(response)
    request.destroy()
    return { status: response.statusCode, body }
  }
  const post = (headers, body) =>
    send({ 'x-api-key': keyOf('alice'), ...headers }, (request) => request.end(body))
  return { api, gateway, alice: gateway.agent(), send, post }
}

describe.each(stores)('on $name', (store) => {
  it('refuses what a rule could misread', async () => {
    const { api, alice } = await start(store)
    const bodies = [
      '{"amount":"500"}',
      '{}',
      '',
      '{"amount":1,"Amount":900}',
      '{"amount":1,"amount":900}',
      '{"amount":100.00000000000000001}',
      '{"amount":99999999999999999999}',
      '[{"amount":1}]',
      '{"amount":1} {"amount":900}',
      `{"amount":1,"deep":${'['.repeat(40)}${']'.repeat(40)}}`,
    ]

    for (const body of bodies) {
      const answer = await alice.call('pay', body)
      expect([body, answer.status, answer.body.code]).toEqual([body, 400, 'invalid_arguments'])
    }
    expect(api.arrivals).toEqual([])
  })

  it('sends numbers with their digits, and judges 5.0 as 5', async () => {
    const { api, alice } = await start(store)
    const allowed = ['{"amount":5,"lat":48.85661,"note":null}', '{"amount":5.0,"id":12345678901234567890}']

    const answers = [await alice.call('pay', allowed[0]), await alice.call('pay', allowed[1])]

    expect((await alice.call('pay', '{"amount":101.0}')).body).toMatchObject({
      code: 'denied',
      rules: ['ceiling'],
      reasons: { ceiling: 'At most 100.' },
    })
    expect(api.arrivals.map((arrival) => arrival.text)).toEqual(allowed)
    expect((await alice.get(`/v1/calls/${answers[1].id}`)).text).toContain(`"args":${allowed[1]}`)
  })

  it('denies when a rule overflows, and journals the rule', async () => {
    const { api, gateway, alice } = await start(store)

    const answer = await alice.call('order', { quantity: 2 ** 40, price: 2 ** 40 })

    expect(answer).toMatchObject({ status: 403, body: { code: 'policy_error', rules: ['total'] } })
    expect(api.arrivals).toEqual([])
    const { items } = (await gateway.operator().get('/v1/journal')).body
    expect(items.map((item) => JSON.stringify(item)).find((text) => text.includes(answer.id))).toContain(
      '"total"',
    )
  })

  it('refuses a path that only seems to be under the permitted folder', async () => {
    const { api, alice } = await start(store)

    expect((await alice.call('write', { path: '/repo/out/../x' })).status).toBe(400)
    expect((await alice.call('write', { path: '/repo/x' })).status).toBe(403)
    expect((await alice.call('write', { path: '/repo/out/x' })).status).toBe(200)

    expect(api.arrivals.map((arrival) => arrival.body.path)).toEqual(['/repo/out/x'])
  })
})

describe('a body', () => {
  const JSON_TYPE = { 'content-type': 'application/json' }

  it('cannot pass a rule under another type or coding', async () => {
    const { api, post } = await start()
    const forbidden = '{"amount":900}'

    const answers = [
      await post({ 'content-type': 'Application/JSON' }, forbidden),
      await post({ 'content-type': 'text/plain' }, forbidden),
      await post({}, forbidden),
      await post({ 'content-type': 'application/json; charset=utf-7' }, forbidden),
      await post({ ...JSON_TYPE, 'content-encoding': 'gzip' }, gzipSync(forbidden)),
    ]

    expect(answers.map((answer) => answer.status)).toEqual([403, 415, 415, 415, 415])
    expect(api.arrivals).toEqual([])
  })

  it('reads the same with a charset, a BOM or CRLF', async () => {
    const { api, post } = await start()
    const clean = '{"amount":5,"to":"Zoë"}'

    await post({ 'content-type': 'application/json; charset=UTF-8' }, clean)
    await post({ 'content-type': 'application/vnd.api+json' }, `\uFEFF${clean}`)
    await post(JSON_TYPE, '{\r\n\t"amount": 5,\r\n\t"to": "Zo\\u00eb"\r\n}\r\n')

    expect(api.arrivals.map((arrival) => arrival.text)).toEqual([clean, clean, clean])
  })

  it.each(['latin1', 'utf16le'])('in %s is refused, not misread', async (encoding) => {
    const { post } = await start()
    const answer = await post(JSON_TYPE, Buffer.from('{"amount":5,"to":"Zoë"}', encoding))
    expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringContaining('UTF-8') } })
  })

  it('is refused before it has arrived if it is too large, or has no key', async () => {
    const { api, send, post } = await start()
    const known = { ...JSON_TYPE, 'x-api-key': keyOf('alice') }

    const declared = await send({ ...known, 'content-length': '4097' }, (request) => request.flushHeaders())
    const chunked = await send(known, (request) => request.write(' '.repeat(4097)))
    const keyless = await send({ ...JSON_TYPE, 'content-length': '10' }, (request) => request.flushHeaders())
    const atTheLimit = await post(JSON_TYPE, '{"amount":5}'.padEnd(4096))

    expect([declared, chunked, keyless, atTheLimit].map((answer) => answer.status)).toEqual([
      413, 413, 401, 200,
    ])
    expect(api.arrivals).toHaveLength(1)
  })
})
