// Whatever is sent, the gateway never answers 5xx, and the upstream gets only what the rule allows.

import fc from 'fast-check'
import { request } from 'undici'
import { expect, it } from 'vitest'
import { keyOf, startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

const RUN = { seed: 20261225, numRuns: 400 }
const FORM = 'application/x-www-form-urlencoded'

const item = { type: 'object', properties: { qty: { type: 'integer' }, price: { type: 'number' } } }
const input = {
  type: 'object',
  required: ['amount'],
  properties: {
    amount: { type: 'integer' },
    to: { type: 'string' },
    items: { type: 'array', items: item },
    meta: { type: 'object', additionalProperties: true },
  },
}
const policy = `
@id("all") permit (principal, action, resource);
@id("ceiling") forbid (principal, action, resource) when { context.args.amount > 100 };
@id("blocked") forbid (principal, action, resource) when { context.args has to && context.args.to like "x*" };`

async function start() {
  const api = await startUpstream()
  const charges = { spend: 'args.amount * 1.5' }
  const gateway = await startTestGateway({
    policy,
    config: {
      upstreams: { api: { url: api.url } },
      meters: { spend: { window: 'total' } },
      facts: { note: { per: ['args.to'], type: 'string' } },
      tools: {
        json: { upstream: 'api', route: 'POST /json', input, charges },
        form: { upstream: 'api', route: 'POST /form/{to}', encoding: 'form', input, charges },
      },
      agents: { alice: { scopes: ['holdgate:report', 'holdgate:delegate'] } },
    },
  })
  const statuses = new Set()
  async function send(method, path, type, body) {
    const headers = { 'x-api-key': keyOf('alice'), 'content-type': type }
    const answer = await request(gateway.url + path, { method, headers, body })
    const text = await answer.body.text()
    expect(answer.statusCode, text).toBeLessThan(500)
    if (answer.statusCode >= 400) expect(JSON.parse(text).error.message).toMatch(/\w/)
    statuses.add(answer.statusCode)
  }
  return { api, send, statuses }
}

const ODD_NAMES = ['Amount', '__proto__', 'constructor', '__entity', '__extn', '', '0', 'é']
const ODD_NUMBERS = [
  '-0',
  '5.0',
  '1e2',
  '1e400',
  '1e-400',
  '9007199254740993',
  '0.00001',
  '9'.repeat(200),
  'NaN',
  '01',
]
const number = fc.oneof(fc.integer({ min: -5, max: 150 }).map(String), fc.constantFrom(...ODD_NUMBERS))
const string = fc.oneof(
  fc.string({ unit: 'binary' }).map((text) => JSON.stringify(text)),
  fc.constantFrom('"\\ud800"', '"\\u0000"', '"x"', '"1h"', '"spend"', '".."'),
)

/** JSON as text, so that it can repeat keys and spell numbers in any way. */
function jsonObject(names) {
  const name = fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom(...names) },
    { weight: 1, arbitrary: fc.constantFrom(...ODD_NAMES) },
  )
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      number,
      string,
      fc.constantFrom('null', 'true'),
      tie('array'),
      tie('object'),
    ),
    array: fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
    object: fc
      .array(fc.tuple(name, tie('value')), { maxLength: 2 })
      .map((pairs) => `{${pairs.map(([key, value]) => `"${key}":${value}`)}}`),
  })).object
}

const anyArguments = jsonObject(['to', 'items', 'meta', 'qty', 'price'])
const nearlyRight = fc
  .tuple(number, anyArguments)
  .map(([amount, rest]) => `{"amount":${amount}${rest === '{}' ? '' : ','}${rest.slice(1)}`)
const cutShort = fc.tuple(nearlyRight, fc.nat(40)).map(([text, length]) => text.slice(0, length))
const bytes = fc.uint8Array().map((array) => Buffer.from(array))

it('holds for JSON bodies', async () => {
  const { api, send, statuses } = await start()
  const body = fc.oneof(nearlyRight, nearlyRight, anyArguments, cutShort, bytes)
  const path = fc.constantFrom('/v1/tools/json', '/v1/tools/form', '/proxy/api/json')

  await fc.assert(
    fc.asyncProperty(path, body, (to, text) => send('POST', to, 'application/json', text)),
    RUN,
  )

  expect([...statuses].sort()).toEqual([200, 400, 403])
  const amounts = api.arrivals.map(({ body, text }) =>
    Number(body?.amount ?? new URLSearchParams(text).get('amount')),
  )
  expect(Math.max(...amounts)).toBeLessThanOrEqual(100)
})

it('holds for forms, queries and paths', async () => {
  const { api, send, statuses } = await start()
  const part = fc.constantFrom(
    'amount',
    'items',
    'meta',
    'qty',
    'price',
    '[',
    ']',
    '%5B',
    '99999999',
    ...ODD_NAMES,
  )
  const name = fc
    .tuple(part, fc.array(part, { maxLength: 3 }))
    .map(([first, keys]) => first + keys.map((key) => `[${key}]`).join(''))
  const value = fc.oneof(
    number,
    fc.constantFrom('', '%', '%ff', '%00', '%ED%A0%80', 'a+b', '=', 'x', '%2e%2e%2f'),
  )
  const fields = fc
    .array(
      fc.tuple(name, value).map((pair) => pair.join('=')),
      { maxLength: 2 },
    )
    .map((list) => list.join('&'))
  const body = fc.oneof(
    fc.tuple(number, fields).map(([amount, rest]) => `amount=${amount}&${rest}`),
    fields,
    bytes,
  )
  const query = fc.oneof(fc.constant(''), fields)

  await fc.assert(
    fc.asyncProperty(value, query, body, (to, search, text) =>
      send('POST', `/proxy/api/form/${to}?${search}`, FORM, text),
    ),
    { ...RUN, numRuns: 1000 },
  )

  expect([...statuses]).toEqual(expect.arrayContaining([200, 400, 403]))
  for (const { path, text } of api.arrivals) {
    expect(path).toMatch(/^\/form\/[^/?x][^/?]*$/)
    expect(new URLSearchParams(text).getAll('amount').map((amount) => Number(amount) <= 100)).toEqual([true])
  }
})

it.each([
  ['POST', '/v1/tokens', ['task', 'tools', 'scopes', 'ttl', 'limits', 'spend']],
  ['PUT', '/v1/facts/note', ['key', 'value']],
])('holds for %s %s', async (method, path, names) => {
  const { send, statuses } = await start()

  await fc.assert(
    fc.asyncProperty(jsonObject(names), (text) => send(method, path, 'application/json', text)),
    RUN,
  )

  expect([...statuses]).toContain(400)
})
