import { Readable } from 'node:stream'
import type { Dispatcher } from 'undici'
import type { HttpUpstreamConfig, Limits } from '../../config/config.ts'
import type { Route, ToolSpec } from '../../model/bundle-source.ts'
import { ENCODED_AGAIN_FROM } from '../../model/original-request.ts'
import type { Principal } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import { openPool } from '../../network/outbound.ts'
import { accountAt, addressOf } from '../account.ts'
import { compileHeaders, type HeaderValues, type UpstreamHeaders } from '../headers.ts'
import { discardingOn401 } from '../oauth.ts'
import { Slots } from '../slots.ts'
import type { AccessTokens, Effect, Send, Slot, Upstream } from '../upstream.ts'
import { Exchange } from './exchange.ts'
import { type HttpRequest, RouteTemplate } from './request.ts'

const MAX_CONNECT_MS = 10_000
/**
 * A server that closes an idle connection just as we use it looks like one that crashed after acting. So we
 * close first: Gunicorn waits 2 s; Node, Apache and Uvicorn 5 s. A server's `Keep-Alive` header raises this.
 */
const KEEP_ALIVE = { keepAliveTimeout: 1500, keepAliveTimeoutThreshold: 1000, keepAliveMaxTimeout: 50_000 }

export class HttpUpstream implements Upstream {
  readonly tokens: AccessTokens | undefined
  readonly url: string
  readonly timeoutMs: number
  readonly forwardHeaders: readonly string[]
  readonly #base: URL
  readonly #origin: string
  readonly #address: string
  readonly #maxBytes: number
  readonly #headers: UpstreamHeaders
  readonly #slots: Slots
  readonly #pool: Dispatcher
  readonly #templates = new WeakMap<Route, RouteTemplate>()
  #closing: Promise<void> | undefined

  constructor(config: HttpUpstreamConfig, limits: Limits, tokens?: AccessTokens) {
    this.tokens = tokens
    this.url = config.url
    this.#base = new URL(config.url)
    this.#origin = this.#base.origin
    this.#address = addressOf(config.url)
    this.timeoutMs = config.timeoutMs
    this.#maxBytes = Math.max(limits.responseBytes, config.leastResponseBytes ?? 0)
    this.#headers = compileHeaders(config)
    this.forwardHeaders = this.#headers.forwardHeaders
    this.#slots = new Slots(config)
    // Slots bound the connections, and each exchange keeps its own deadline.
    this.#pool = openPool(this.#origin, config.outboundProxy, {
      ...KEEP_ALIVE,
      pipelining: 1,
      allowH2: false,
      connectTimeout: Math.min(config.timeoutMs, MAX_CONNECT_MS),
      headersTimeout: 0,
      bodyTimeout: 0,
    })
  }

  prepare(effect: Effect): Send | Refusal {
    const { tool } = effect
    if (tool.route === undefined) {
      return new Refusal('internal_error', `Tool "${tool.name}" has no route, but its upstream speaks HTTP.`)
    }
    return this.#sender(effect, this.#templateOf(tool.route).forCall(tool, effect.args), effect.callId)
  }

  /** Without the call's key, which an upstream might otherwise bind to the probe's answer. */
  prepareProbe(effect: Effect, route: Route): Send | Refusal {
    return this.#sender(effect, this.#templateOf(route).forProbe(effect.callId, effect.args), undefined)
  }

  accountOf(principal: Principal): string {
    return accountAt(this.#address, this.#headers, principal, this.tokens)
  }

  takeSlot(agent: string): Slot | Promise<Slot | Refusal> {
    return this.#slots.take(agent)
  }

  close(): Promise<void> {
    this.#closing ??= this.#pool.close()
    return this.#closing
  }

  #templateOf(route: Route): RouteTemplate {
    let template = this.#templates.get(route)
    if (template === undefined) {
      template = new RouteTemplate(this.#base, route)
      this.#templates.set(route, template)
    }
    return template
  }

  #sender(effect: Effect, request: HttpRequest | Refusal, key: string | undefined): Send | Refusal {
    if (request instanceof Refusal) return request
    const values = this.#headers.build(effect.principal, effect.forwarded)
    if (values instanceof Refusal) return values
    const { method, path, body } = request
    const contentType = contentTypeOf(effect.tool, request, values)
    const send: Send = (options) =>
      new Promise((resolve) => {
        const headers = ['traceparent', options.traceparent]
        if (options.authorization !== undefined) headers.push('authorization', options.authorization)
        if (key !== undefined) headers.push('idempotency-key', key)
        if (contentType !== undefined) headers.push('content-type', contentType)
        for (const name in values) if (name !== 'content-type') headers.push(name, values[name] as string)
        // Some APIs, such as GitHub's, refuse a request without one.
        if (values['user-agent'] === undefined) headers.push('user-agent', 'holdgate')
        const exchange = new Exchange(options, this.timeoutMs, this.#maxBytes, resolve)
        this.#pool.dispatch(
          { origin: this.#origin, method, path, headers, body: briefly(body, headers) },
          exchange,
        )
      })
    return discardingOn401(this.tokens, send)
  }
}

/** Undici keeps its copy of a body until the answer has ended, but lets go of what a stream has handed over. */
function briefly(body: HttpRequest['body'], headers: string[]): HttpRequest['body'] | Readable {
  if (typeof body !== 'string' || body.length < ENCODED_AGAIN_FROM) return body
  const bytes = Buffer.from(body)
  headers.push('content-length', String(bytes.length))
  const stream = new Readable({ read() {} })
  stream.push(bytes)
  stream.push(null)
  return stream
}

/** A configured type counts only if it is true of the body, or the upstream could read other arguments in it. */
function contentTypeOf(
  { encoding }: ToolSpec,
  request: HttpRequest,
  headers: HeaderValues,
): string | undefined {
  const configured = encoding === 'json' && request.body !== undefined ? headers['content-type'] : undefined
  return configured?.toLowerCase().includes('json') ? configured : request.contentType
}
