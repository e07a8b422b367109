// From the store's configuration to an ioredis client that never sends a command twice or late.

import { isIP } from 'node:net'
import { Cluster, Redis, type RedisOptions } from 'ioredis'
import type { RedisStoreConfig } from '../../config/config.ts'
import { storeError } from '../opening.ts'

const DEFAULT_PORT = 6379
const SLOTS_REFRESH_MS = 2000

export interface Client {
  readonly redis: Redis | Cluster
  /** For messages: it has no user and no password. */
  readonly name: string
  readonly password: string | undefined
}

const retryDelayMs = (attempt: number): number => Math.min(50 * attempt, 500) + Math.random() * 50

/** A password may hold a `%` that was not escaped. */
function unescaped(text: string | undefined): string | undefined {
  try {
    return decodeURIComponent(text ?? '') || undefined
  } catch {
    return text
  }
}

function parseUrl(text: string | undefined): URL | undefined {
  if (text === undefined) return undefined
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname)) return url
  throw storeError(
    'The Redis URL is not of the form redis://user:password@host:port/database.',
    'In a password, write / as %2F, ? as %3F and # as %23.',
  )
}

export function createClient(store: RedisStoreConfig, timeoutMs: number): Client {
  const url = parseUrl(store.url)
  const password = unescaped(url?.password)
  const tls = store.tls ?? (url?.protocol === 'rediss:' ? {} : undefined)
  const common = {
    username: unescaped(url?.username),
    password,
    tls,
    protocol: 2,
    lazyConnect: true,
    enableReadyCheck: false,
    disableClientInfo: true,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: timeoutMs,
    commandTimeout: timeoutMs,
    socketTimeout: timeoutMs,
    disconnectTimeout: 200,
  } satisfies RedisOptions
  const list = (nodes: readonly { host: string; port: number }[]): string =>
    nodes.map(({ host, port }) => `${host}:${port}`).join(', ')

  if (store.cluster) {
    const redis = new Cluster([...store.cluster], {
      redisOptions: common,
      lazyConnect: true,
      enableOfflineQueue: false,
      clusterRetryStrategy: retryDelayMs,
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
      slotsRefreshInterval: SLOTS_REFRESH_MS,
      slotsRefreshTimeout: SLOTS_REFRESH_MS,
      // Certificates name hosts, not the addresses that ioredis would put in their place.
      dnsLookup: (host, found) => found(null, host),
    })
    return { redis, name: `Redis Cluster at ${list(store.cluster)}`, password }
  }

  const single = {
    ...common,
    db: Number(url?.pathname.slice(1) ?? 0),
    enableOfflineQueue: false,
    maintNotifications: 'disabled',
    retryStrategy: retryDelayMs,
    // A demoted primary keeps its connections. A new one goes to wherever the name or Sentinel points now.
    reconnectOnError: (error) => /^(READONLY|MASTERDOWN)/.test(error.message),
  } satisfies RedisOptions

  if (store.sentinel) {
    const { name, nodes } = store.sentinel
    const redis = new Redis({
      ...single,
      name,
      sentinels: nodes.map((node) => ({ ...node })),
      sentinelPassword: store.sentinel.password,
      sentinelTLS: tls,
      enableTLSForSentinelMode: tls !== undefined,
      sentinelCommandTimeout: timeoutMs / 2,
      sentinelRetryStrategy: retryDelayMs,
      sentinelReconnectStrategy: retryDelayMs,
      failoverDetector: true,
    })
    return { redis, name: `Redis "${name}" through Sentinel at ${list(nodes)}`, password }
  }

  if (url === undefined) throw storeError('The store names no Redis.', 'Give it url, sentinel or cluster.')
  const host = url.hostname.replace(/^\[|\]$/g, '')
  const port = Number(url.port || DEFAULT_PORT)
  const named = tls && (isIP(host) ? tls : { ...tls, servername: host })
  const redis = new Redis({ ...single, host, port, tls: named })
  return { redis, name: `Redis at ${url.hostname}:${port}`, password }
}
