import { once } from 'node:events'
import { buffer, text } from 'node:stream/consumers'
import { createGzip } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { startRig } from './rig.ts'

const SSE = { 'content-type': 'text/event-stream; charset=utf-8' }
const events = (...all) => all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')

/** A stream whose head has reached the caller, and whose body the test writes. */
async function openStream(headers = SSE, settings = {}) {
  let response: unknown
  const { call } = await startRig((opened) => {
    response = opened
    opened.writeHead(200, headers).flushHeaders()
  }, settings)
  return { ...(await call({ stream: true })), response }
}

describe('a stream', () => {
  it('reaches the caller event by event', async () => {
    const { body, done, response } = await openStream()
    const chunks = body[Symbol.asyncIterator]()
    for (const n of [1, 2, 3]) {
      response.write(events({ n }))
      expect(String((await chunks.next()).value)).toBe(events({ n }))
    }
    response.end()
    expect((await chunks.next()).done).toBe(true)
    expect(String((await done).answer.body)).toBe(events({ n: 1 }, { n: 2 }, { n: 3 }))
  })

  it('flows when compressed too', async () => {
    const { body, done, response } = await openStream({ ...SSE, 'content-encoding': 'gzip' })
    const gzip = createGzip()
    gzip.pipe(response)
    gzip.write(events({ a: 1 }))
    gzip.flush()
    expect(String(await once(body, 'data'))).toBe(events({ a: 1 }))
    gzip.end(events({ b: 2 }))
    expect((await done).result()).toEqual({ a: 1, b: 2 })
  })

  it('is read to its end after the caller left', async () => {
    const { body, done, response } = await openStream()
    body.destroy()
    response.end(events({ usage: 9 }))
    expect((await done).result()).toEqual({ usage: 9 })
  })

  it('does not wait for a slow caller, who still gets all of it', async () => {
    const { body, done, response } = await openStream()
    body.read(0)
    const sent = Array.from({ length: 4000 }, (_, n) => events({ n, text: 'é'.repeat(500) }))
    for (const event of sent) response.write(event)
    response.end()
    expect((await done).result().n).toBe(3999)
    expect((await buffer(body)).equals(Buffer.from(sent.join('')))).toBe(true)
  })

  it.each([
    ['breaks off', (response) => response.destroy(), {}, 'broke off'],
    ['outlasts the timeout', () => {}, { timeoutMs: 1500 }, 'timed out'],
    [
      'passes the size limit',
      (response) => response.write('x'.repeat(101)),
      { responseBytes: 100 },
      'larger',
    ],
  ])('that %s is unknown, and fails for the caller', async (_, misbehave, settings, cause) => {
    const { body, done, response } = await openStream(SSE, settings)
    misbehave(response)
    expect(await done).toEqual({ kind: 'unknown', cause: expect.stringContaining(cause) })
    await expect(text(body)).rejects.toThrow(cause)
  })

  it('is collected if its status is not 2xx', async () => {
    const { call } = await startRig((response) => response.writeHead(429, SSE).end(events({})))
    expect(await call({ stream: true })).toMatchObject({ kind: 'answered', answer: { status: 429 } })
  })
})

describe('the result of a stream', () => {
  async function resultOf(body, headers = SSE) {
    const { call } = await startRig((response) => response.writeHead(200, headers).end(body))
    return (await call()).result()
  }
  const start = { type: 'message_start', message: { usage: { input_tokens: 25, output_tokens: 1 } } }

  it("has the usage of OpenAI's chat completions", async () => {
    const usage = { prompt_tokens: 9, completion_tokens: 4 }
    const body = `${events({ usage: null }, { choices: [], usage }, { usage: null })}data: [DONE]\n\n`
    expect((await resultOf(body)).usage).toEqual(usage)
  })

  it("has the usage of OpenAI's responses", async () => {
    const body = events({ response: { usage: null } }, { response: { usage: { total_tokens: 48 } } })
    expect((await resultOf(body)).usage).toEqual({ total_tokens: 48 })
  })

  it("joins Anthropic's two counts, and has no usage until the second came", async () => {
    const delta = { type: 'message_delta', usage: { input_tokens: null, output_tokens: 15 } }
    const whole = await resultOf(events(start, delta, { type: 'message_stop' }))
    expect(whole.usage).toEqual({ input_tokens: 25, output_tokens: 15 })
    expect(await resultOf(events(start, { type: 'error' }))).not.toHaveProperty('usage')
  })

  it('allows a BOM, CRLF, comments, split data and no last blank line', async () => {
    const body = '\uFEFFdata: {"a":\r\ndata: 1}\r\n\r\n: ping\r\n\r\nevent: end\r\ndata:{"b":2}'
    expect(await resultOf(body)).toEqual({ a: 1, b: 2 })
  })

  it('merges JSON lines', async () => {
    const body = '{"u":{"a":1}}\r\n\n{"u":{"b":2},"__proto__":{"c":3}}'
    const result = await resultOf(body, { 'content-type': 'application/x-ndjson' })
    expect(JSON.stringify(result)).toBe('{"u":{"a":1,"b":2},"__proto__":{"c":3}}')
  })

  it('is missing if an event is damaged, rather than an earlier count', async () => {
    expect(await resultOf(`${events({ tokens: 1 })}data: {"tokens":90`)).toBeUndefined()
  })
})
