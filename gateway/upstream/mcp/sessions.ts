// Keeps the sessions with one MCP server, and opens a new one when a child or a session has died.

import { LRUCache } from 'lru-cache'
import type { McpUpstreamConfig, OutboundProxy } from '../../config/config.ts'
import { ChildWire, type Command } from '../../mcp-wire/child-wire.ts'
import { Connections } from '../../mcp-wire/connections.ts'
import { HttpWire } from '../../mcp-wire/http-wire.ts'
import { SseWire } from '../../mcp-wire/sse-wire.ts'
import { sharedAbortController } from '../../model/abort.ts'
import type { HeaderValues } from '../headers.ts'
import type { Modes } from './question-modes.ts'
import { type OpenFailure, Session, type SessionOptions } from './session.ts'

export interface SessionsOptions {
  readonly mcp: McpUpstreamConfig['mcp']
  readonly outboundProxy?: OutboundProxy | undefined
  readonly maxBytes: number
  readonly openTimeoutMs: number
  onOpen?(session: Session): void
  /** The server answered 401 to the opening of a session with these headers. */
  onUnauthorized?(headers: HeaderValues): void
  onQuestion?(): void
  /** A line that a child wrote for people. */
  onOutput(line: string): void
  /** A child ended without being asked to. */
  onDeath(cause: string): void
}

interface Opening {
  readonly key: string
  readonly headers: HeaderValues
  readonly modes: Modes
}

interface Entry {
  /** The session, or why it could not be opened. */
  readonly opened: Promise<Session | string>
  session?: Session
}

const MAX_SESSIONS = 1000
const MAX_PROCESSES = 64
/** A child that cannot start is not started again for every call. */
const RESTART_PAUSE_MS = 1000
/** How a server that speaks only HTTP+SSE turns down a POST to its stream. */
const NOT_STREAMABLE = [400, 404, 405]

export class Sessions {
  readonly #options: SessionsOptions
  readonly #connections: Connections | undefined
  readonly #ending = new Set<Promise<void>>()
  readonly #closing = sharedAbortController()
  readonly #entries: LRUCache<string, Entry>

  constructor(options: SessionsOptions) {
    const { mcp, maxBytes, outboundProxy } = options
    this.#options = options
    this.#connections = 'url' in mcp ? new Connections(mcp.url, maxBytes, outboundProxy) : undefined
    this.#entries = new LRUCache({
      max: 'url' in mcp ? MAX_SESSIONS : MAX_PROCESSES,
      dispose: (entry) => this.#retire(entry.opened),
    })
  }

  /** Callers with one `key` share a session. It resolves with the cause if none could be opened. */
  get(key: string, headers: HeaderValues, modes: Modes = {}): Promise<Session | string> {
    if (this.#closing.signal.aborted) return Promise.resolve('the gateway has closed this upstream')
    const known = this.#entries.get(key)
    if (known !== undefined) return known.opened
    const { mcp } = this.#options
    const opening =
      'url' in mcp
        ? this.#overHttp(mcp.url, { key, headers, modes })
        : this.#overStdio(mcp, { key, headers: {}, modes })
    const drop = (): void => void (this.#entries.peek(key) === entry && this.#entries.delete(key))
    const entry: Entry = {
      opened: opening.then((outcome) => {
        if (outcome instanceof Session) {
          entry.session = outcome
          this.#options.onOpen?.(outcome)
          return outcome
        }
        if (outcome.status === 401) this.#options.onUnauthorized?.(headers)
        if ('url' in mcp) drop()
        else setTimeout(drop, RESTART_PAUSE_MS).unref()
        return outcome.cause
      }),
    }
    this.#entries.set(key, entry)
    return entry.opened
  }

  /** False if it was no longer in use. */
  forget(key: string, session: Session): boolean {
    return this.#entries.peek(key)?.session === session && this.#entries.delete(key)
  }

  /** Resolves once it has ended. */
  async end(key: string): Promise<void> {
    this.#entries.delete(key)
    await Promise.all(this.#ending)
  }

  /** Lets requests in flight finish. */
  async close(): Promise<void> {
    this.#closing.abort()
    this.#entries.clear()
    while (this.#ending.size > 0) await Promise.all(this.#ending)
    await this.#connections?.close()
  }

  async #overHttp(url: string, opening: Opening): Promise<Session | OpenFailure> {
    const over = (Kind: typeof HttpWire | typeof SseWire): Promise<Session | OpenFailure> =>
      this.#open(opening, (events) => new Kind(this.#connections as Connections, url, events))
    const first = await over(HttpWire)
    if (first instanceof Session || !NOT_STREAMABLE.includes(first.status ?? 0)) return first
    const second = await over(SseWire)
    return second instanceof Session ? second : first
  }

  #overStdio(command: Command, opening: Opening): Promise<Session | OpenFailure> {
    const { maxBytes, onOutput: output, onDeath } = this.#options
    return this.#open(opening, (events) => new ChildWire(command, maxBytes, { ...events, output }), onDeath)
  }

  async #open(
    { key, headers, modes }: Opening,
    connect: SessionOptions['connect'],
    onDeath?: (cause: string) => void,
  ): Promise<Session | OpenFailure> {
    const { openTimeoutMs, onQuestion } = this.#options
    let endedBy: string | undefined
    const onEnd = (cause: string): void => {
      endedBy = cause
      if (this.forget(key, session)) onDeath?.(cause)
    }
    const session = new Session({ modes, connect, onQuestion, onEnd })
    const giveUp = new AbortController()
    const abort = (): void => giveUp.abort()
    const timer = setTimeout(abort, openTimeoutMs)
    this.#closing.signal.addEventListener('abort', abort)
    if (this.#closing.signal.aborted) abort()
    const failure =
      (await session.open({ headers, signal: giveUp.signal })) ?? (endedBy && { cause: endedBy })
    this.#closing.signal.removeEventListener('abort', abort)
    clearTimeout(timer)
    if (failure) this.#retire(Promise.resolve(session))
    return failure || session
  }

  #retire(opened: Entry['opened']): void {
    const ended = opened
      .then((session) => (typeof session === 'string' ? undefined : session.close()))
      .finally(() => this.#ending.delete(ended))
    this.#ending.add(ended)
  }
}
