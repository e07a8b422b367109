import { connect } from 'node:net'
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest'
import { client } from '../support/client.ts'
import { keyOf, startTestGateway, stores, type TestGateway } from '../support/gateway.ts'
import { startUpstream, type TestUpstream } from '../support/upstream.ts'

const KEY = keyOf('alice')
const FORM = 'application/x-www-form-urlencoded'
const MULTIPART = 'multipart/form-data; boundary=b'
const [text, whole] = [{ type: 'string' }, { type: 'integer' }]
const texts = { type: 'array', items: text }
const file = { type: 'object', properties: { filename: text, content_type: text, size: whole } }
const open = (properties = {}, more = {}) => ({
  type: 'object',
  properties,
  additionalProperties: true,
  ...more,
})
const spends = { charges: { spend: 'args.amount' } }

const tools = {
  chat: { route: 'POST /messages', input: open() },
  patch: { route: 'PATCH /things/{id}', input: open({ id: text, amount: whole }), ...spends },
  refund: { route: 'POST /refunds', encoding: 'form', input: open({ amount: whole }), ...spends },
  sms: {
    route: 'POST /sms',
    encoding: 'form',
    input: open({ To: text, Url: texts, Most: { ...whole, maximum: 9 } }, { required: ['To'] }),
  },
  file: { route: 'GET /files/{path+}', input: open({ path: text }) },
  exists: { route: 'HEAD /files/{path+}', input: open({ path: text }) },
  lock: { route: 'GET /files/{path+}/lock', input: open({ path: text }), hidden: true },
  all_jobs: { route: 'POST /jobs/all', input: open() },
  job: { upstream: 'verbs', route: 'POST /jobs/{id}', input: open({ id: text }) },
  cancel: { upstream: 'verbs', route: 'POST /jobs/{id}:cancel?v=2', input: open({ id: text }) },
  labels: { route: 'PUT /labels', input: { type: 'object', properties: { body: texts } } },
  watch: { route: 'POST /watchers', body: 'whole', input: { type: 'object', properties: { body: text } } },
  comment: { route: 'POST /comments', input: { type: 'object', properties: { body: text } } },
  remove: { route: 'DELETE /things', body: 'fields', input: open({ sha: text }) },
  upload: {
    route: 'POST /uploads',
    encoding: 'multipart',
    undeclared: 'drop',
    input: { type: 'object', properties: { file, amount: whole, meta: open() } },
    ...spends,
  },
  link: { route: 'POST /uploads', input: open({ url: text }) },
  blob: {
    route: 'PUT /blobs',
    encoding: 'raw',
    input: { type: 'object', properties: { name: text } },
    charges: { spend: 'args.body.size' },
  },
  tidy: {
    route: 'POST /tidy',
    undeclared: 'drop',
    input: {
      type: 'object',
      properties: { items: { type: 'array', items: { type: 'object', properties: { id: whole } } } },
    },
  },
}

const configOf = (url, more = {}) => ({
  upstreams: { api: { url, forward_headers: ['api-key'] }, verbs: { url } },
  meters: { spend: { window: 'total' } },
  tools: Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, { upstream: 'api', ...tool, ...more }]),
  ),
  agents: { alice: {} },
  operators: { olga: { roles: ['admin', 'finance'] } },
})

const part = (name, content, more = '') =>
  `--b\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n${content}\r\n`
const filePart = (content) => part('file', content, '; filename="é.png"\r\nContent-Type: image/png')
const parts = (...all) => `${all.join('')}--b--\r\n`
const shown = ({ method, path, headers, text }) =>
  `${method} ${path} ${headers['content-type'] ?? ''} ${text}`.trim()

/** `line` is a method and a path under /proxy/api, or under /proxy/verbs for jobs with an id. */
function send(gateway, line, type?, body?, headers = {}) {
  const [method, path] = line.split(' ')
  const upstream = /^\/jobs\/\d/.test(path) ? 'verbs' : 'api'
  return gateway
    .agent()
    .send(method, `/proxy/${upstream}${path}`, body, { ...(type && { 'content-type': type }), ...headers })
}

describe('through one gateway', () => {
  let api: TestUpstream
  let gateway: TestGateway
  beforeAll(async () => {
    api = await startUpstream()
    gateway = await startTestGateway({ config: configOf(api.url) })
  })
  beforeEach(() => void api.arrivals.splice(0))
  afterAll(() => Promise.all([gateway.close(), api.close()]))
  const argsOf = async ({ id }) => (await gateway.agent().get(`/v1/calls/${id}`)).body.args

  it.each([
    ['POST /messages?beta=true', 'application/json', '{ "a": "\\u00e9", "n": 1e2 }\n'],
    ['POST /messages', 'application/json', '[{"a":1}]'],
    ['POST /messages', '', undefined],
    ['PATCH /things/a:b', 'application/merge-patch+json; charset=UTF-8', '{"amount":1,"note":null}'],
    ['POST /sms?Most=1', FORM, 'To=%2B1+2&Url=a&Url=b&Other=1&Other=2'],
    ['POST /refunds', FORM, 'amount=5&rate=5000e-3'],
    ['GET /files/src/a%20b/c%2Fd.js?x[]=1', '', undefined],
    ['PUT /labels', 'application/json', '["a"]'],
    ['POST /watchers', 'application/json', '"bob"'],
    ['DELETE /things', 'application/json', '{"sha":"a"}'],
    ['POST /uploads', MULTIPART, parts(part('amount', 1), filePart('\0--a\r\n'))],
    ['POST /uploads', 'application/json', '{"url":"a"}'],
    ['PUT /blobs?name=a', 'Text/CSV; charset=utf-16', '\0a'],
  ])('%s as %s arrives as sent', async (line, type, body) => {
    expect((await send(gateway, line, type, body)).status).toBe(200)
    expect(api.arrivals.map(shown)).toEqual([`${line} ${type} ${body ?? ''}`.trim()])
  })

  it.each([1, 100_000])('passes on %i accented letters whole, and without a BOM', async (count) => {
    const body = `{"a":"${'é€'.repeat(count)}"}`
    for (const start of ['', '\uFEFF', '\uFEFF\uFEFF'])
      await send(gateway, 'POST /messages', 'application/json', start + body)

    const arrived = api.arrivals.map(({ headers, text }) => [headers['content-length'], text === body])
    expect(arrived).toEqual(Array(3).fill([`${Buffer.byteLength(body)}`, true]))
  })

  it.each([
    ['a charge in the query', 'POST /refunds?amount=1', FORM, '', `POST /refunds ${FORM} amount=1`],
    ['a charge with an exponent', 'POST /refunds', FORM, 'amount=5000e-3', `POST /refunds ${FORM} amount=5`],
    [
      'a field behind a semicolon',
      'POST /refunds',
      FORM,
      'amount=1&a=b;amount=9',
      `POST /refunds ${FORM} amount=1&a=b%3Bamount%3D9`,
    ],
    ['a required field in the query', 'POST /sms?To=1', FORM, '', `POST /sms ${FORM} To=1`],
    [
      'a bounded number with an exponent',
      'POST /sms',
      FORM,
      'To=1&Most=90e-1',
      `POST /sms ${FORM} To=1&Most=9`,
    ],
    [
      'a merge patch',
      'PATCH /things/a?amount=1',
      'application/merge-patch+json',
      '{}',
      'PATCH /things/a application/merge-patch+json {"amount":1}',
    ],
    [
      'JSON whose type starts as a form does',
      'POST /messages',
      `${FORM}+json`,
      '{"a":"&b=1"}',
      'POST /messages application/json {"a":"&b=1"}',
    ],
    [
      'a form whose type names JSON',
      'POST /sms',
      `${FORM}; a="application/json"`,
      'To=1',
      `POST /sms ${FORM} To=1`,
    ],
    ['an escaped literal', 'POST /jobs/%61ll', '', undefined, 'POST /jobs/all application/json {}'],
    ['a matrix parameter', 'GET /files/a;b/c', '', undefined, 'GET /files/a%3Bb/c'],
    ['an undeclared verb', 'POST /jobs/7:purge', '', undefined, 'POST /jobs/7%3Apurge application/json {}'],
    ["what the route's query lacks", 'POST /jobs/7:cancel?a=1', '', undefined, 'POST /jobs/7:cancel?v=2&a=1'],
    [
      'a second charset',
      'POST /messages',
      'application/json; charset=utf-8; charset=utf-16',
      '{}',
      'POST /messages application/json {}',
    ],
    [
      'undeclared keys',
      'POST /tidy?x=1',
      'application/json',
      '{"items":[{"id":1,"y":2}]}',
      'POST /tidy application/json {"items":[{"id":1}]}',
    ],
  ])('sends %s so that it has one reading', async (_, line, type, body, arrived) => {
    expect((await send(gateway, line, type, body)).status).toBe(200)
    expect(api.arrivals.map(shown)).toEqual([arrived])
  })

  it('shows the rules a file and a raw body by their size and type', async () => {
    const bytes = Buffer.from([0xff, 0, 0xfe])
    const uploaded = await send(
      gateway,
      'POST /uploads',
      MULTIPART,
      parts(filePart('abc'), part('amount', 2), part('meta', '{"a":1}')),
    )
    const put = await send(gateway, 'PUT /blobs', 'Image/PNG; x=1', bytes)

    expect(await argsOf(uploaded)).toEqual({
      file: { filename: 'é.png', content_type: 'image/png', size: 3 },
      amount: 2,
      meta: { a: 1 },
    })
    expect(await argsOf(put)).toEqual({ body: { content_type: 'image/png', size: 3 } })
    expect(api.arrivals[1].bytes).toEqual(bytes)
  })

  it("answers HEAD with the upstream's length, and keeps the connection for the next request", async () => {
    const { host, port } = new URL(gateway.url)
    const head = `HEAD /proxy/api/files/a HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${KEY}\r\n\r\n`
    const socket = connect(Number(port), '127.0.0.1')
    const answers = socket[Symbol.asyncIterator]()
    for (const _ of [1, 2]) {
      api.answerNext({ headers: { 'content-length': '5000' } })
      socket.write(head)
      expect(String((await answers.next()).value)).toMatch(/^HTTP\/1.1 200.*content-length: 5000\r/s)
    }
    socket.destroy()
  })

  it('keeps the file when it builds a multipart body afresh', async () => {
    await send(gateway, 'POST /uploads?amount=30e-1', MULTIPART, parts(filePart('abc'), part('stray', 1)))

    const [{ path, bytes, headers }] = api.arrivals
    const form = await new Response(bytes, { headers }).formData()
    expect([path, [...form.keys()], form.get('amount'), await form.get('file').text()]).toEqual([
      '/uploads',
      ['amount', 'file'],
      '3',
      'abc',
    ])
  })

  it.each([
    ['given more than once', parts(part('amount', 1), part('amount', 9))],
    ['not alone on a line', parts(filePart(`a\n${part('amount', 9)}`))],
    ['start with its boundary', `amount=9\r\n${parts()}`],
    ['closing boundary', part('amount', 1)],
    ['not alone on a line', parts() + parts(part('amount', 9))],
    ['repeated or malformed', parts(part('note', 9, '; name="amount"'))],
    ['repeated or malformed', parts(part('note', 9, '\nContent-Disposition: form-data; name="amount"'))],
    ['at most a filename', parts(part('note', 9, "; name*=utf-8''amount"))],
    ['differs from its filename', parts(part('file', 9, `; filename="a.png"; filename*=utf-8''a.exe`))],
    ['empty filename', parts(part('amount', 9, '; filename=""'))],
    ['escape in its name', parts(part('%61mount', 9))],
    ['Content-Transfer-Encoding', parts(part('amount', 1, '\r\nContent-Transfer-Encoding: base64'))],
    ['text in UTF-8', parts(part('amount', 1, '\r\nContent-Type: text/plain; charset=utf-16'))],
    ['must be a file', parts(part('file[size]', 1))],
    ['must be a file', parts(part('file', '{"size":1}'))],
  ])('refuses a multipart body with two readings: %s (%#)', async (cause, body) => {
    expect(await send(gateway, 'POST /uploads', MULTIPART, body)).toMatchObject({
      status: 400,
      text: expect.stringContaining(cause),
    })
    expect(api.arrivals).toEqual([])
  })

  it.each([
    ['GET /files/a//b', '', undefined, 'cannot be empty'],
    ['GET /files/a%2F..%2Fb', '', undefined, 'cannot be empty'],
    ['GET /files/a%5C..%5Cb', '', undefined, 'no part of it can be'],
    ['GET /files/a%2Flock', '', undefined, "another tool's route"],
    ['PATCH /things/a', 'application/json', '[{"amount":9}]', 'must be a JSON object'],
    ['PUT /blobs?name=a', FORM, 'name=b', 'read this body as a form'],
    ['PUT /blobs?name=a', `text/plain; a="${FORM}"`, 'name=b', 'read this body as a form'],
    ['POST /messages?_method=DELETE', '', undefined, "change the request's method"],
    ['POST /uploads', `${MULTIPART}; charset=utf-16`, parts(part('amount', 1)), 'text in UTF-8'],
    ['POST /refunds', FORM, 'amount=1&_method=put', "change the request's method"],
    ['POST /jobs/7:cancel?V=3', '', undefined, "route's own query"],
  ])('refuses %s', async (line, type, body, cause) => {
    expect(await send(gateway, line, type, body)).toMatchObject({
      status: 400,
      text: expect.stringContaining(cause),
    })
    expect(api.arrivals).toEqual([])
  })

  it('builds each kind of request for a call by name', async () => {
    const alice = gateway.agent()
    await alice.call('lock', { path: 'a b/c?' })
    await alice.call('labels', { body: ['a'] })
    await alice.call('watch', { body: 'bob' })
    await alice.call('comment', { body: 'Hi' })
    await alice.call('remove', { sha: 'a' })
    await alice.call('tidy', { toolCallId: 1 })
    const described = await alice.call('blob', { body: { content_type: 'a/b', size: 1 } })

    expect(described.text).toContain('through the proxy')
    expect(api.arrivals.map(shown)).toEqual([
      'GET /files/a%20b/c%3F/lock',
      'PUT /labels application/json ["a"]',
      'POST /watchers application/json "bob"',
      'POST /comments application/json {"body":"Hi"}',
      'DELETE /things application/json {"sha":"a"}',
      'POST /tidy application/json {}',
    ])
  })

  it('leaves a hidden tool out of the list', async () => {
    const names = (await gateway.agent().get('/v1/tools')).body.items.map(({ name }) => name)
    expect(Object.keys(tools).filter((name) => !names.includes(name))).toEqual(['lock'])
  })

  const basic = (pair) => ({ authorization: `Basic ${btoa(pair)}` })
  it.each([
    ['x-goog-api-key', { 'x-goog-api-key': KEY }],
    ['a header that is forwarded', { 'api-key': KEY }],
    ['the scheme token', { authorization: `token ${KEY}` }],
    ['Token token=', { authorization: `Token token=${KEY}` }],
    ['the password', basic(`AC1:${KEY}`)],
    ['the user', basic(`${KEY}:`)],
    ['the query', {}, `?key=${KEY}`],
  ])('takes the key from %s, and passes it on nowhere', async (_, headers, query = '') => {
    const anyone = client(() => gateway.url, undefined)
    const answer = await anyone.post(`/proxy/api/sms${query}`, `token=${KEY}&To=1`, {
      'content-type': FORM,
      ...headers,
    })

    expect(await argsOf(answer)).toEqual({ To: '1' })
    expect(api.arrivals.map(shown)).toEqual([`POST /sms ${FORM} To=1`])
    expect(JSON.stringify(api.arrivals)).not.toContain(KEY)
  })
})

describe.each(stores)('on $name', (store) => {
  const ASK =
    '@id("all") permit (principal, action, resource); @id("ask") @approval("finance") forbid (principal, action, resource);'
  const upload = (gateway, content, headers?) =>
    send(gateway, 'POST /uploads', MULTIPART, parts(part('amount', 1), filePart(content)), headers)

  it('sends an approved call as it was sent, from any gateway, unless the rules have come to read more', async () => {
    const api = await startUpstream()
    const gateway = await startTestGateway({ store, policy: ASK, config: configOf(api.url) })
    const olga = (await gateway.sibling()).operator()
    const bytes = Buffer.from([0xff, 0, 0xfe])
    const calls = [
      await upload(gateway, 'abc'),
      await upload(gateway, 'xyz'),
      await send(gateway, 'PUT /blobs', 'a/b', bytes),
    ]
    const sms = await send(gateway, 'POST /sms?Most=1', FORM, 'To=1')
    expect((await upload(gateway, 'abc')).id).toBe(calls[0].id)

    for (const { id } of calls) await olga.post(`/v1/calls/${id}/approve`)
    await gateway.reload({
      policy: `${ASK} @id("most") forbid (principal, action == Action::"sms", resource) unless { context.args has Most };`,
    })
    await olga.post(`/v1/calls/${sms.id}/approve`)

    expect(api.arrivals.map((arrival) => arrival.bytes)).toEqual(
      [
        ...['abc', 'xyz'].map((content) => parts(part('amount', 1), filePart(content))),
        bytes,
        'Most=1&To=1',
      ].map((body) => Buffer.from(body)),
    )
  })

  it('resends the same bytes, and tells uploads under one key apart by their content', async () => {
    const api = await startUpstream()
    const config = configOf(api.url, { safe: false, reconcile: { resend: '1h' } })
    const gateway = await startTestGateway({ store, config })
    const key = { 'idempotency-key': 'k' }
    api.answerNext('reset')

    const { id } = await upload(gateway, 'abc', key)
    await expect.poll(async () => (await gateway.agent().get(`/v1/calls/${id}`)).body.state).toBe('committed')

    expect((await upload(gateway, 'abc', key)).id).toBe(id)
    expect((await upload(gateway, 'xyz', key)).body.code).toBe('idempotency_conflict')
    expect(api.arrivals.map(shown)).toEqual(
      Array(2).fill(`POST /uploads ${MULTIPART} ${parts(part('amount', 1), filePart('abc'))}`.trim()),
    )
  })
})
