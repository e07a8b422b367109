import { expect, it } from 'vitest'
import { startRig, TRACEPARENT } from './rig.ts'

const FORM = { encoding: 'form' }

it.each([
  [
    'POST /debits',
    '{"n":5.0,"id":12345678901234567890}',
    {},
    'POST /debits',
    '{"n":5.0,"id":12345678901234567890}',
  ],
  ['POST /a/{a}/debits', '{"a":"../x?y#é","n":0.10}', {}, 'POST /a/..%2Fx%3Fy%23%C3%A9/debits', '{"n":0.10}'],
  ['PUT /a/{a}.json', '{"a":"%2e%2e"}', {}, 'PUT /a/%252e%252e.json', '{}'],
  [
    'GET /a/{a}',
    '{"a":12345678901234567890,"t":["x","y z"]}',
    {},
    'GET /a/12345678901234567890?t=x&t=y%20z',
    '',
  ],
  ['DELETE /a/{a}', '{"a":0,"force":true}', {}, 'DELETE /a/0?force=true', ''],
  ['POST /a', '{"dry":true,"n":1}', { query: ['dry'] }, 'POST /a?dry=true', '{"n":1}'],
  ['POST /a', '{"n":5,"m":{"k":"a&n=9"}}', FORM, 'POST /a', 'n=5&m%5Bk%5D=a%26n%3D9'],
  ['POST /a/{a}', '{"a":70E-1,"n":5000e-3,"m":5.0}', FORM, 'POST /a/7', 'n=5&m=5.0'],
  ['GET /a', '{"n":1e-7,"m":1.5e+2}', {}, 'GET /a?n=0.0000001&m=150', ''],
  ['GET /a', '{"expand":["x"]}', FORM, 'GET /a?expand%5B0%5D=x', ''],
  ['GET /café au lait?v=2', '{"n":1}', {}, 'GET /caf%C3%A9%20au%20lait?v=2&n=1', ''],
])('sends %s with %s', async (route, args, tool, line, body) => {
  const { call, arrived } = await startRig()
  await call({ route, args, tool })
  expect(arrived).toMatchObject([{ line, body }])
})

it.each([
  ['/v1', 'POST /v1/debits'],
  ['/v1/', 'POST /v1/debits'],
  ['/v1?api-version=3', 'POST /v1/debits?api-version=3'],
])('keeps the base %s', async (base, line) => {
  const { call, arrived } = await startRig(undefined, { base })
  await call()
  expect(arrived).toMatchObject([{ line }])
})

it.each([
  ['POST /a/{a}', '{"a":""}', {}, 'cannot be empty'],
  ['POST /a/{a}', '{"a":"."}', {}, 'cannot be empty'],
  ['POST /a/{a}', '{"a":".."}', {}, 'cannot be empty'],
  ['POST /a/{a}', '{"a":["x"]}', {}, 'cannot be an array'],
  ['POST /a/{constructor}', '{}', {}, 'is required'],
  ['POST /a', '{"m":{"x][amount":9}}', FORM, 'has brackets'],
  ['GET /a', '{"n[0]":9}', {}, 'has brackets'],
  ['GET /a?mode=test', '{"Mode":"live"}', {}, "the route's own query"],
])('refuses %s with %s', async (route, args, tool, cause) => {
  const { call } = await startRig()
  expect(call({ route, args, tool })).toMatchObject({
    code: 'invalid_arguments',
    message: expect.stringContaining(cause),
  })
})

it('refuses a URL that servers would hang up on', async () => {
  const { call } = await startRig()
  expect(call({ route: 'GET /a', args: `{"q":"${'x'.repeat(20_000)}"}` })).toMatchObject({
    code: 'too_large',
  })
})

it('refuses arguments that would swell into a vast form', async () => {
  const { call } = await startRig()
  const args = JSON.stringify({ m: { ['k'.repeat(2000)]: Array(2000).fill(1) } })
  expect(call({ route: 'POST /a', args, tool: FORM })).toMatchObject({ code: 'too_large' })
})

it('sends its own, the configured and the listed headers, and no others', async () => {
  const { call, arrived } = await startRig(undefined, {
    headers: { authorization: { by: 'principal.tenant', values: { acme: 'Bearer acme' } } },
    forwardHeaders: ['x-version', 'authorization', 'idempotency-key'],
  })
  await call({ forwarded: { 'x-version': '2', authorization: 'Bearer mine', 'idempotency-key': 'mine' } })
  const { host: _, ...headers } = arrived[0].headers
  expect(headers).toEqual({
    authorization: 'Bearer acme',
    connection: 'keep-alive',
    'content-length': '2',
    'content-type': 'application/json',
    'idempotency-key': 'call_1',
    traceparent: TRACEPARENT,
    'user-agent': 'holdgate',
    'x-version': '2',
  })
})

it.each([
  ['application/vnd.api+json', 'application/vnd.api+json'],
  ['application/x-www-form-urlencoded', 'application/json'],
])('configured with the type %s, labels JSON as %s', async (configured, sent) => {
  const { call, arrived } = await startRig(undefined, { headers: { 'content-type': configured } })
  await call()
  expect(arrived[0].headers['content-type']).toBe(sent)
})

it('probes with only what the route names', async () => {
  const { call, arrived } = await startRig()
  await call({ probe: 'GET /a/{a}/debits?key={call}', args: '{"a":"x y","call":"other","n":1}' })
  expect(arrived).toMatchObject([{ line: 'GET /a/x%20y/debits?key=call_1', body: '' }])
  expect(arrived[0].headers).not.toHaveProperty('idempotency-key')
})
