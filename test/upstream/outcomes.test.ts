import { once } from 'node:events'
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { startRig } from './rig.ts'

const ended = (kind, cause) => ({ kind, cause: expect.stringContaining(cause) })
const encoded = (encoding, bytes) => (response) =>
  response.writeHead(200, { 'content-encoding': encoding }).end(bytes)

describe('an answer that waits for room', () => {
  const room = { hold() {}, reserve: (_bytes, granted) => setTimeout(granted, 20) }
  const forms = {
    'of a stated length': (body) => [`content-length: ${body.length}`, body],
    'that ends with the connection': (body) => ['x-none: 1', body],
    'in one chunk': (body) => [
      'transfer-encoding: chunked',
      `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
    ],
    compressed: (body) => ['content-encoding: gzip', gzipSync(body)],
  }

  it.each(Object.keys(forms))('is whole although the upstream has closed meanwhile: %s', async (form) => {
    let body = ''
    const { call } = await startRig(({ socket }) => {
      const [header, content] = forms[form](body)
      socket.write(`HTTP/1.1 200 OK\r\nconnection: close\r\n${header}\r\n\r\n`)
      socket.end(content)
    })

    // The wait begins in the last piece of some of these.
    for (let length = 500_000; length < 1_300_000; length += 31_000) {
      body = 'x'.repeat(length)
      const { kind, answer } = await call({ room })
      expect([kind, answer?.body.length]).toEqual(['answered', length])
    }
  })

  it('is whole if it is compressed, and its last bytes and a close come during the wait', async () => {
    const packed = gzipSync('x'.repeat(2_000_000))
    let finish = () => {}
    const { call } = await startRig((response) => {
      response.writeHead(200, { 'content-encoding': 'gzip', 'content-length': packed.length })
      response.write(packed.subarray(0, -10))
      finish = () => response.socket.end(packed.subarray(-10))
    })
    const reserve = (_bytes, granted) => {
      finish()
      setTimeout(granted, 200)
    }

    expect((await call({ room: { ...room, reserve } })).answer?.body.length).toBe(2_000_000)
  })
})

describe('an answer', () => {
  it.each([200, 307, 402, 408, 421, 429, 500, 503])(
    'of %d is passed on after one request',
    async (status) => {
      const { call, arrived } = await startRig((response) =>
        response.writeHead(status, { location: '/again', 'retry-after': '0' }).end('\uFEFF{"cost":7}'),
      )
      const attempt = await call()
      expect(attempt).toMatchObject({ kind: 'answered', answer: { status } })
      expect(attempt.result()).toEqual({ cost: 7 })
      expect(arrived).toHaveLength(1)
    },
  )

  it.each(['', '<html>', '{"cost":1,"cost":2}'])('with the body %j has no result', async (body) => {
    const { call } = await startRig((response) => response.end(body))
    const attempt = await call()
    expect(attempt.answer.body.toString()).toBe(body)
    expect(attempt.result()).toBeUndefined()
  })

  it('loses early hints, cookies and hop-by-hop headers', async () => {
    const { call } = await startRig((response) => {
      response.sendDate = false
      response.writeEarlyHints({ link: '</a>; rel=preload' })
      const dropped = { 'set-cookie': ['a=1', 'b=2'], connection: 'close, X-Hop', 'x-hop': '1' }
      response.writeHead(201, { ...dropped, 'X-Many': ['a', 'b'] }).end('{}')
    })
    expect((await call()).answer).toEqual({
      status: 201,
      headers: { 'x-many': 'a, b' },
      body: Buffer.from('{}'),
    })
  })

  it.each([
    ['gzip', gzipSync],
    ['BR', brotliCompressSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
  ])('in %s is unpacked', async (encoding, compress) => {
    const value = { cost: 7, text: 'é'.repeat(100_000) }
    const { call } = await startRig(encoded(encoding, compress(JSON.stringify(value))))
    const attempt = await call()
    expect(attempt.answer.headers).not.toHaveProperty('content-encoding')
    expect(attempt.answer.body.toString()).toBe(JSON.stringify(value))
    expect(attempt.result()).toEqual(value)
  })

  it('in an unknown encoding stays as it came', async () => {
    const { call } = await startRig(encoded('zstd', 'opaque'))
    expect((await call()).answer).toMatchObject({
      headers: { 'content-encoding': 'zstd' },
      body: Buffer.from('opaque'),
    })
  })

  it('may be empty though labelled as compressed', async () => {
    const { call } = await startRig(encoded('gzip', ''))
    expect((await call()).answer.body).toHaveLength(0)
  })

  it('may be exactly as large as the limit', async () => {
    const { call } = await startRig((response) => response.end('x'.repeat(300_000)), {
      responseBytes: 300_000,
    })
    expect((await call()).answer.body.toString()).toBe('x'.repeat(300_000))
  })
})

describe('the outcome is unknown, and nothing is sent again, when the upstream', () => {
  const breakOff = (headers) => (response) =>
    response.writeHead(200, headers).write('{"co', () => response.destroy())

  it.each([
    ['resets the socket', (response) => response.socket.resetAndDestroy(), 'without an answer'],
    ['hangs up', (response) => response.socket.end(), 'without an answer'],
    ['does not speak HTTP', (response) => response.socket.end('hello\r\n\r\n'), 'without an answer'],
    ['breaks off a chunked body', breakOff({}), 'the 200 answer broke off'],
    ['breaks off a sized body', breakOff({ 'content-length': 99 }), 'the 200 answer broke off'],
    ['breaks off a last body', breakOff({ 'content-length': 99, connection: 'close' }), 'broke off'],
    ['breaks off a last chunked body', breakOff({ connection: 'close' }), 'broke off'],
    ['cuts its gzip short', encoded('gzip', gzipSync('{"cost":7}').subarray(0, 15)), 'damaged'],
    ['answers too much', (response) => response.end('x'.repeat(10_001)), 'limits.response'],
    ['answers too much once unpacked', encoded('gzip', gzipSync(Buffer.alloc(1e6))), 'limits.response'],
  ])('%s', async (_, misbehave, cause) => {
    const answers = [(response) => response.end(), misbehave, (response) => response.end()]
    const { call, arrived } = await startRig((response) => answers.shift()(response), {
      responseBytes: 10_000,
    })
    await call({ route: 'GET /before' })
    expect(await call({ route: 'GET /effect' })).toEqual(ended('unknown', cause))
    expect(await call({ route: 'GET /after' })).toMatchObject({ kind: 'answered' })
    expect(arrived.map(({ line }) => line)).toEqual(['GET /before', 'GET /effect', 'GET /after'])
  })

  function trickle(response) {
    const timer = setInterval(() => response.write(' '), 20)
    response.on('close', () => clearInterval(timer))
  }

  it.each([
    ['stays silent', () => {}],
    ['trickles for ever', trickle],
  ])('%s', async (_, misbehave) => {
    const { call, arrived } = await startRig(misbehave, { timeoutMs: 1500 })
    expect(await call()).toEqual(ended('unknown', 'timed out after 1500 ms'))
    await expect.poll(() => arrived.map(({ socket }) => socket.destroyed)).toEqual([true])
  })
})

describe('nothing is sent when', () => {
  it('the connection is refused', async () => {
    const { call, server } = await startRig()
    await once(server.close(), 'close')
    expect(await call()).toEqual({ kind: 'never_sent', cause: 'could not connect (ECONNREFUSED)' })
  })

  it('the TLS handshake fails', async () => {
    const { call, arrived } = await startRig(undefined, { scheme: 'https' })
    expect(await call()).toEqual(ended('never_sent', 'could not connect'))
    expect(arrived).toEqual([])
  })

  it('the TLS handshake never ends', async () => {
    const { call, server } = await startRig(undefined, { scheme: 'https', timeoutMs: 200 })
    server.on('clientError', () => {})
    expect(await call()).toMatchObject({ kind: 'never_sent' })
  })

  it('the time to start passes while connecting', async () => {
    const { call, arrived } = await startRig()
    let isInTime = true
    const attempt = call({ route: 'POST /late', mayStart: () => isInTime })
    isInTime = false
    expect(await attempt).toEqual(ended('never_sent', 'time to start'))
    await call()
    expect(arrived).toMatchObject([{ line: 'POST /debits' }])
  })

  it('the upstream has been closed, which lets a request in flight finish', async () => {
    const { call, upstream, arrived } = await startRig()
    const inFlight = call()
    const closed = upstream.close()
    expect(await call()).toMatchObject({ kind: 'never_sent' })
    await closed
    expect(await inFlight).toMatchObject({ kind: 'answered' })
    expect(arrived).toHaveLength(1)
  })
})

it('reuses connections, and closes an idle one before the server would', async () => {
  const { call, arrived, server } = await startRig()
  server.keepAliveTimeout = 0
  for (let count = 0; count < 10; count++) await call()
  expect(new Set(arrived.map(({ socket }) => socket)).size).toBeLessThan(10)
  await once(arrived.at(-1).socket, 'end')
})
