// Answers one request to /mcp. It is loaded with the first, since the SDK is large.

import {
  createMcpHandler,
  type McpHttpHandler,
  type ServerEvent,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import { createParser } from 'eventsource-parser'
import type { Core } from '../gate/api.ts'
import { errorReply, INVALID_PARAMS, isReply, objectAt, type RequestId } from '../mcp-wire/messages.ts'
import type { Log } from '../telemetry/log.ts'
import type { Topic } from '../upstream/upstream.ts'
import { Cancellations } from './cancellations.ts'
import { Changes, MAX_SUBSCRIPTIONS, TOO_MANY_SUBSCRIPTIONS } from './changes.ts'
import { KEEP_ALIVE_MS } from './follow.ts'
import { Libraries } from './libraries.ts'
import { Questions } from './questions.ts'
import { type Services, serverFor } from './server.ts'
import { isModern, newSessionId, paramsOf, type Visit, type Visitor } from './visit.ts'

const JSON_TYPE = { 'content-type': 'application/json' }

export class Entrance {
  readonly #services: Services
  readonly #handler: McpHttpHandler
  readonly #cancellations = new Cancellations()

  constructor(core: Core, log: Log, closing: AbortSignal) {
    const libraries = new Libraries(core, log)
    const questions = new Questions(core.gate, closing, log)
    this.#services = {
      gate: core.gate,
      log,
      libraries,
      questions,
      changes: new Changes(core, libraries, closing),
    }
    // Always a stream, so that keep-alives can flow while a call waits.
    this.#handler = this.#createHandler({ responseMode: 'sse', keepAliveMs: KEEP_ALIVE_MS })
  }

  async post(request: Request, visit: Visit): Promise<Response> {
    const { envelope } = visit
    if (isReply({ value: envelope })) {
      const refusal = await this.#services.questions.answer(visit)
      return refusal === undefined ? new Response(null, { status: 202 }) : turnedDown(visit, refusal.message)
    }
    if (envelope.method === 'subscriptions/listen' && isModern(visit)) return this.#listen(request, visit)
    const answered = await handOver(this.#handler, request, this.#cancellations.watching(visit))
    const response = visit.takesEvents ? answered : await replyAlone(answered)
    if (envelope.method === 'initialize' && response.ok)
      response.headers.set('mcp-session-id', newSessionId(visit))
    return response
  }

  /** An older client's stream of notifications. */
  async get(request: Request, visitor: Visitor): Promise<Response> {
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: undefined })
    const response = await transport.handleRequest(acceptingAll(request))
    if (!response.ok) return response
    const tell = (topic: Topic): void => {
      const notification =
        typeof topic === 'string'
          ? { method: `notifications/${topic}/list_changed` }
          : { method: 'notifications/resources/updated', params: topic }
      transport.send({ jsonrpc: '2.0', ...notification }).catch(() => {})
    }
    await this.#services.changes.follow({ visitor, tell, end: () => void transport.close() })
    return response
  }

  /** A modern client's. The SDK tells all of a handler's listeners the same, so each has its own. */
  async #listen(request: Request, visit: Visit): Promise<Response> {
    const { resourceSubscriptions: asked } = objectAt(paramsOf(visit), 'notifications')
    const uris = Array.isArray(asked) ? asked.filter((uri) => typeof uri === 'string') : []
    if (uris.length > MAX_SUBSCRIPTIONS) return turnedDown(visit, TOO_MANY_SUBSCRIPTIONS.message)
    const handler = this.#createHandler({})
    const response = await handOver(handler, request, visit)
    if (!isStream(response)) return response
    const tell = (topic: Topic): void => handler.bus.publish(eventOf(topic))
    await this.#services.changes.follow({ visitor: visit, uris, tell, end: () => void handler.close() })
    return response
  }

  #createHandler(options: Parameters<typeof createMcpHandler>[1]): McpHttpHandler {
    const services = this.#services
    return createMcpHandler(({ authInfo }) => serverFor(services, authInfo?.extra?.visit as Visit), {
      ...options,
      onerror: (error) => services.log.debug({ cause: error.message }, 'An MCP request was turned down.'),
    })
  }
}

function handOver(handler: McpHttpHandler, request: Request, visit: Visit): Promise<Response> {
  return handler.fetch(acceptingAll(request), {
    parsedBody: visit.envelope,
    authInfo: { token: '', clientId: visit.caller.agent, scopes: [], extra: { visit } },
  })
}

/** The SDK wants both types named, which many clients do not do. */
function acceptingAll({ url, method, headers: given, signal }: Request): Request {
  const headers = new Headers(given)
  headers.set('accept', 'application/json, text/event-stream')
  return new Request(url, { method, headers, signal })
}

function isStream({ headers }: Response): boolean {
  return headers.get('content-type')?.startsWith('text/event-stream') === true
}

/** The reply is a stream's last event. */
async function replyAlone(response: Response): Promise<Response> {
  if (!isStream(response)) return response
  let reply = ''
  const parser = createParser({
    onEvent: ({ data }) => {
      reply = data
    },
  })
  parser.feed(await response.text())
  return new Response(reply, { headers: JSON_TYPE })
}

function turnedDown({ envelope }: Visit, message: string): Response {
  const text = errorReply((envelope.id ?? null) as RequestId | null, INVALID_PARAMS, message)
  return new Response(text, { status: 400, headers: JSON_TYPE })
}

function eventOf(topic: Topic): ServerEvent {
  return typeof topic === 'string'
    ? { kind: `${topic}_list_changed` }
    : { kind: 'resource_updated', uri: topic.uri }
}
