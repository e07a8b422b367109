// The configuration after loading: defaults filled in, paths absolute, durations in milliseconds.

import type { BundleSource } from '../model/bundle-source.ts'
import type { Diagnostic } from '../model/diagnostic.ts'
import type { EventType } from '../model/journal.ts'
import type { Secrets } from '../model/sealing.ts'
import type { FilesAsRead } from './fingerprint.ts'

export const DEFAULT_CONFIG = 'holdgate.yaml'

export interface Address {
  readonly host: string
  readonly port: number
}

export const ANY_LOOPBACK_PORT: Address = { host: '127.0.0.1', port: 0 }

export interface RedisStoreConfig {
  readonly kind: 'redis'
  /** With `sentinel` or `cluster`, a URL gives only the scheme (TLS), user and password. */
  readonly url?: string | undefined
  readonly sentinel?:
    | {
        readonly name: string
        readonly nodes: readonly Address[]
        readonly username?: string | undefined
        readonly password?: string | undefined
      }
    | undefined
  readonly cluster?: readonly Address[] | undefined
  /** `ca`, `cert` and `key` are PEM text, read from the files that `store.tls` names. */
  readonly tls?:
    | { readonly ca?: string; readonly cert?: string; readonly key?: string; readonly servername?: string }
    | undefined
  /** Absent: what the ledger was created with, or the default for a new one. */
  readonly shards?: number | undefined
  readonly waitReplicas: number | 'all'
}

export type StoreConfig = { readonly kind: 'embedded'; readonly folder: string } | RedisStoreConfig

/** A header's value may hold `{principal.…}` templates, or be chosen by a principal's field. */
export type HeaderConfig =
  | string
  | {
      /** Such as `principal.tenant`. A principal with no entry and no `default` is refused. */
      readonly by: string
      readonly values: Readonly<Record<string, string>>
      readonly default?: string | undefined
    }

/** The proxies' URLs by the scheme of the target, where empty is none. They may hold a password. */
export interface OutboundProxy {
  readonly http: string
  readonly https: string
  /** Hosts that are reached directly, as `NO_PROXY` lists them. */
  readonly except: string
}

export interface OAuthConfig {
  readonly tokenUrl: string
  readonly clientId: string
  readonly clientSecret: string
  readonly clientAuth: 'basic' | 'post'
  readonly grant: 'client_credentials' | 'token_exchange'
  /** With spaces between. */
  readonly scope: string
  readonly audience?: string | undefined
}

interface UpstreamBase {
  readonly name: string
  /** Lower-case names. */
  readonly headers: Readonly<Record<string, HeaderConfig>>
  readonly forwardHeaders: readonly string[]
  readonly oauth?: OAuthConfig | undefined
  readonly timeoutMs: number
  readonly concurrency: number
  readonly outboundProxy?: OutboundProxy | undefined
}

export interface HttpUpstreamConfig extends UpstreamBase {
  readonly kind: 'http'
  readonly url: string
  readonly listen?: Address | undefined
  /** Raises `limits.response` to this. */
  readonly leastResponseBytes?: number | undefined
}

export interface McpUpstreamConfig extends UpstreamBase {
  readonly kind: 'mcp'
  readonly mcp:
    | { readonly url: string }
    | {
        readonly command: string
        readonly args: readonly string[]
        readonly env: Readonly<Record<string, string>>
        readonly cwd: string
      }
  /** Who shares a session or a process. */
  readonly share: 'agent' | 'tenant' | 'all'
  /** Whether the server may put questions to callers. */
  readonly elicitation: boolean
  /** For a `command` with no stated `share`: its state may be meant for everybody. */
  readonly keepsOneProcess: boolean
}

export type UpstreamConfig = HttpUpstreamConfig | McpUpstreamConfig

export interface WebhookConfig {
  readonly url: string
  readonly secret: string
  readonly events: readonly EventType[]
}

/** The part of `sso` that it takes to sign people in. Who they then are is in the bundle. */
export interface SignInConfig {
  readonly issuer: string
  readonly clientId: string
  readonly clientSecret?: string | undefined
  readonly scopes?: readonly string[] | undefined
  readonly sessionMs: number
}

export interface SlackConfig {
  readonly botToken: string
  readonly appToken: string
  /** By approval. */
  readonly channels: Readonly<Record<string, string>>
  readonly apiUrl: string
}

export interface Limits {
  readonly bodyBytes: number
  /** By upstream: its `body_limit`. */
  readonly bodyBytesOf: Readonly<Record<string, number | undefined>>
  readonly responseBytes: number
  readonly depth: number
  readonly pendingPerAgent: number
  readonly denialsPerSecond: number
  readonly denialBytes: number
  readonly bytesInFlight: number
  readonly connections: number
}

export interface Retention {
  readonly callsMs: number
  readonly reportsMs: number
  readonly journalEntries: number
  readonly payloadBytes?: number | undefined
  readonly archive?: string | undefined
}

export interface Config {
  readonly listen: Address
  readonly adminListen: Address
  /** Where agents reach this gateway from outside, for MCP's resource metadata and Host check. */
  readonly publicUrl?: string | undefined
  /** Where people reach the console. */
  readonly adminUrl?: string | undefined
  /** Browser origins that may use `/mcp`. */
  readonly allowedOrigins: readonly string[]
  readonly outboundProxy?: OutboundProxy | undefined
  readonly store: StoreConfig
  readonly namespace: string
  readonly secrets: Secrets
  readonly upstreams: Readonly<Record<string, UpstreamConfig>>
  readonly webhooks: readonly WebhookConfig[]
  readonly signIn?: SignInConfig | undefined
  readonly slack?: SlackConfig | undefined
  readonly limits: Limits
  readonly retention: Retention
  readonly bundle: BundleSource
  /** The main one, and then every file and folder that it was read from. */
  readonly file: string
  readonly files: FilesAsRead
  /** Gives a diagnostic that has only a `path` its file and line. */
  locate(diagnostic: Diagnostic): Diagnostic
}
