import { once } from 'node:events'
import { createServer, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import type { Address } from '../config/config.ts'
import { showAddress } from '../config/schema/network.ts'
import { type App, requestListener } from '../http/app.ts'
import { Failure } from '../model/failure.ts'
import { noteConnection } from '../network/large-bodies.ts'
import type { Log } from '../telemetry/log.ts'

/** The system caps it. With Node's 511, a burst of agents would wait a second to connect. */
const BACKLOG = 65_535
const IDLE_CHECK_MS = 20
/** For a refused caller to finish sending, so that it can read the refusal. */
const REFUSED_LINGER_MS = 1000

export interface Patience {
  readonly headersMs: number
  /** For the headers and the body together. */
  readonly requestMs: number
  /** For a caller to take what was written to it. */
  readonly readingMs: number
}

const PATIENCE: Patience = { headersMs: 10_000, requestMs: 30_000, readingMs: 60_000 }
/** Longer than load balancers' usual minute, so that they close first and never reuse a closing connection. */
const KEEP_ALIVE_MS = 65_000

const CAUSES: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is in use',
  EACCES: 'permission is denied',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host is unknown',
}

export interface Listener {
  /** With the real port. */
  readonly url: string
  /** Accepts no more connections, and resolves once each open one has had its answer. */
  finish(): Promise<void>
  /** Cuts the connections that are left. */
  cut(): void
}

/** `key` names the address in the configuration. */
export async function listen(
  app: App,
  address: Address,
  key: string,
  log: Log,
  maxConnections: number,
  patience: Patience = PATIENCE,
): Promise<Listener> {
  const answer = requestListener(app, log)
  const server = createServer(
    {
      headersTimeout: patience.headersMs,
      requestTimeout: patience.requestMs,
      connectionsCheckingInterval: patience.headersMs / 5,
      keepAliveTimeout: KEEP_ALIVE_MS,
    },
    (incoming, outgoing) => {
      if (outgoing.socket === null) closeWith(incoming.socket, outgoing)
      return answer(incoming, outgoing)
    },
  )
  try {
    await once(server.listen({ ...address, backlog: BACKLOG }), 'listening')
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException
    const cause = CAUSES[code] ?? message
    throw new Failure(
      `Cannot listen on ${showAddress(address)}: ${cause}. Change "${key}" in the configuration.`,
    )
  }
  // Such as running out of file descriptors, which must not end the calls in flight.
  server.on('error', (error) => log.error({ err: error }, 'Cannot accept a connection'))
  dropStalledReaders(server, patience.readingMs)
  capConnections(server, maxConnections)
  server.on('connection', noteConnection)

  const { port } = server.address() as AddressInfo
  return {
    url: `http://${showAddress({ host: address.host, port })}`,
    async finish() {
      const timer = setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS)
      await new Promise((resolve) => server.close(resolve))
      clearInterval(timer)
    },
    cut: () => server.closeAllConnections(),
  }
}

const queuedOn = new WeakMap<Socket, Set<ServerResponse>>()

/** A pipelined response waits for the socket. If that closes first, Node never tells it, and it would keep its room. */
function closeWith(socket: Socket, outgoing: ServerResponse): void {
  const queued = queuedOn.get(socket) ?? new Set()
  if (!queuedOn.has(socket)) {
    queuedOn.set(socket, queued)
    socket.once('close', () => {
      for (const response of queued) response.destroy().emit('close')
    })
  }
  queued.add(outgoing)
  outgoing.once('socket', () => queued.delete(outgoing))
}

/** Node's own cap closes a connection without a word, and lets a crowd of silent ones shut everybody out. */
function capConnections(server: Server, most: number): void {
  const detail = `This port has as many connections as limits.connections allows (${most}).`
  const body = JSON.stringify({ title: 'Service Unavailable', status: 503, detail, code: 'overloaded' })
  const refusal = `HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\ncontent-type: application/problem+json\r\ncontent-length: ${body.length}\r\n\r\n${body}`
  const serve = server.listeners('connection')
  const open = new Set<Socket>()
  /** Oldest first. Those that have spoken since are taken out as they are met. */
  const silent = new Set<Socket>()

  function turnAway(socket: Socket): void {
    socket
      .on('error', () => {})
      .resume()
      .end(refusal)
    setTimeout(() => socket.destroy(), REFUSED_LINGER_MS).unref()
  }

  function makeRoom(): boolean {
    for (const socket of silent) {
      silent.delete(socket)
      if (socket.bytesRead > 0) continue
      open.delete(socket)
      socket.write(refusal)
      socket.destroy()
      return true
    }
    return false
  }

  server.removeAllListeners('connection').on('connection', (socket) => {
    if (open.size >= most && !makeRoom()) return turnAway(socket)
    open.add(socket)
    silent.add(socket)
    socket.once('close', () => {
      open.delete(socket)
      silent.delete(socket)
    })
    for (const listener of serve) listener.call(server, socket)
  })
}

/** A time-out on inactivity would also end long waits and quiet streams, so this looks only at unsent bytes. */
function dropStalledReaders(server: Server, everyMs: number): void {
  const sentWhenLastBehind = new Map<Socket, number | undefined>()
  server.on('connection', (socket) => {
    sentWhenLastBehind.set(socket, undefined)
    socket.once('close', () => sentWhenLastBehind.delete(socket))
  })
  const timer = setInterval(() => {
    for (const [socket, before] of sentWhenLastBehind) {
      const sent = socket.writableLength > 0 ? socket.bytesWritten - socket.writableLength : undefined
      if (sent !== undefined && sent === before) socket.destroy()
      else sentWhenLastBehind.set(socket, sent)
    }
  }, everyMs).unref()
  server.once('close', () => clearInterval(timer))
}
