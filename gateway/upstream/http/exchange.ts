// One request and its answer, as a handler for undici's dispatcher, which neither retries nor redirects.

import type { Transform } from 'node:stream'
import type { Dispatcher } from 'undici'
import { type CreateDecoder, decoderFor } from '../../network/decoders.ts'
import { inTurn } from '../../network/large-bodies.ts'
import type { Attempt, SendOptions, Streaming } from '../upstream.ts'
import { answerHeaders, type ReceivedHeaders } from './answer-headers.ts'
import { AnswerBody } from './body.ts'
import { Answered, streamFormatOf } from './result.ts'

type Controller = Dispatcher.DispatchController

/** A longer delay overflows Node's timers, which then fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1

/** An answer is read this far before it is counted, and this far before it may have to wait for room. */
const UNCOUNTED_BYTES = 64 << 10
const UNHINDERED_BYTES = 1 << 20
/** Reserved at a time when the length is unknown. In small steps, many answers would fill the room and none end. */
const RESERVED_BYTES = 16 << 20

export class Exchange implements Dispatcher.DispatchHandler {
  readonly #options: SendOptions
  readonly #maxBytes: number
  readonly #deadline: NodeJS.Timeout
  readonly #body = new AnswerBody()
  /** Takes the outcome: first for the sender, then for a stream's `done`. Unset once there is one. */
  #report: ((outcome: Attempt) => void) | undefined
  readonly #resolve: (outcome: Attempt | Streaming) => void
  /** Set from the moment that a byte may have been written. */
  #controller: Controller | undefined
  #status = 0
  #headers: Record<string, string> | undefined
  #createDecoder: CreateDecoder | undefined
  #decoder: Transform | undefined
  #statedBytes = 0
  #compressedBytes = 0
  #receivedBytes = 0
  #roomBytes = UNCOUNTED_BYTES
  #isStreaming = false
  #isWaitingForRoom = false

  constructor(
    options: SendOptions,
    timeoutMs: number,
    maxBytes: number,
    resolve: (outcome: Attempt | Streaming) => void,
  ) {
    this.#options = options
    this.#maxBytes = maxBytes
    this.#resolve = resolve
    this.#report = resolve
    this.#deadline = setTimeout(timeOut, Math.min(timeoutMs, MAX_TIMER_MS), this, timeoutMs)
  }

  /** Undici calls this just before it writes, and again should it ever want to write a second time. */
  onRequestStart(controller: Controller): void {
    if (this.#report !== undefined && this.#controller === undefined && this.#options.mayStart()) {
      this.#controller = controller
      return
    }
    this.fail(
      this.#controller === undefined ? 'the time to start sending had passed' : 'the connection was lost',
    )
    controller.abort(new Error('Not to be sent.'))
  }

  onResponseStart(_: Controller, status: number, received: ReceivedHeaders): void {
    if (status < 200) return
    const encoding = received['content-encoding']
    this.#createDecoder = encoding === undefined ? undefined : decoderFor(String(encoding))
    const headers = answerHeaders(received, this.#createDecoder !== undefined)
    this.#status = status
    this.#headers = headers
    const length = this.#createDecoder === undefined ? Number(received['content-length']) : 0
    this.#statedBytes = length
    if (this.#createDecoder !== undefined) this.#compressedBytes = Number(received['content-length'])
    if (length > this.#roomBytes && length <= this.#maxBytes) this.#makeRoom(length)
    this.#isStreaming = this.#options.stream && status < 300 && streamFormatOf(headers) !== undefined
    if (!this.#isStreaming) return
    const done = new Promise<Attempt>((resolve) => {
      this.#report = resolve
    })
    this.#resolve({ kind: 'streaming', status, headers, body: this.#body.follow(), done })
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.#createDecoder === undefined) {
      this.#keep(chunk)
      return
    }
    this.#receivedBytes += chunk.length
    if (chunk.length === 0 || !this.#fits(this.#receivedBytes)) return
    this.#decoder ??= this.#createDecoder(chunk)
      .on('data', (decoded: Buffer) => this.#keep(decoded))
      .on('end', () => this.#succeed())
      .on('error', () => this.fail('the compressed answer is damaged'))
    this.#decoder.write(chunk)
    // Paused on the last bytes, undici would take the upstream's closing for an answer that broke off.
    if (this.#receivedBytes === this.#compressedBytes) controller.resume()
  }

  onResponseEnd(): void {
    // Only an answer to HEAD states a length that it does not have, and that length is what was asked for.
    if (this.#statedBytes > this.#body.length && this.#headers)
      this.#headers['content-length'] = `${this.#statedBytes}`
    if (this.#decoder === undefined) this.#succeed()
    else this.#decoder.end()
  }

  onResponseError(_: Controller, error: Error): void {
    this.fail(describe(error, this.#controller !== undefined, this.#status))
  }

  fail(cause: string): void {
    if (this.#report === undefined) return
    this.#finish({ kind: this.#controller === undefined ? 'never_sent' : 'unknown', cause })
    const error = new Error(`The upstream's answer is incomplete: ${cause}.`)
    this.#body.breakOff(error)
    this.#decoder?.destroy()
    this.#controller?.abort(error)
  }

  #keep(chunk: Buffer): void {
    const length = this.#body.length + chunk.length
    if (!this.#fits(length)) return
    if (length > this.#roomBytes && !this.#isWaitingForRoom) {
      const isStepped = this.#isStreaming || length * 2 <= UNHINDERED_BYTES
      this.#makeRoom(Math.min(this.#maxBytes, length + (isStepped ? length : RESERVED_BYTES)))
    }
    this.#body.append(chunk)
  }

  /** Reads no further until the gateway has room for an answer of this size, and it is its turn. */
  #makeRoom(bytes: number): void {
    const { room } = this.#options
    const granted = (): void => {
      this.#roomBytes = bytes
      this.#body.expect(bytes)
      this.#isWaitingForRoom = false
    }
    if (room === undefined || bytes <= UNHINDERED_BYTES) {
      room?.hold(bytes)
      granted()
      return
    }
    this.#isWaitingForRoom = true
    this.#flow('pause')
    room.reserve(bytes, () => {
      granted()
      inTurn(bytes, () => this.#flow('resume'))
    })
  }

  #flow(change: 'pause' | 'resume'): void {
    this.#decoder?.[change]()
    if (this.#report !== undefined) this.#controller?.[change]()
  }

  #fits(bytes: number): boolean {
    if (bytes > this.#maxBytes)
      this.fail(`the answer is larger than limits.response (${this.#maxBytes} bytes)`)
    return this.#report !== undefined
  }

  #succeed(): void {
    this.#finish(new Answered({ status: this.#status, headers: this.#headers ?? {}, body: this.#body.end() }))
  }

  #finish(attempt: Attempt): void {
    clearTimeout(this.#deadline)
    this.#report?.(attempt)
    this.#report = undefined
  }
}

function timeOut(exchange: Exchange, timeoutMs: number): void {
  exchange.fail(`timed out after ${timeoutMs} ms`)
}

/** By code only: an error's message may name hosts that the caller is not to know. */
function describe(error: NodeJS.ErrnoException, wasWritten: boolean, status: number): string {
  const code = error.code ?? error.name
  if (!wasWritten) return `could not connect (${code})`
  return status === 0
    ? `the connection ended without an answer (${code})`
    : `the ${status} answer broke off (${code})`
}
