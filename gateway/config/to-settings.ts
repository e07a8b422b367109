// The part of the configuration that stays with one gateway and is never published.

import type { Config, OutboundProxy, RedisStoreConfig, StoreConfig, UpstreamConfig } from './config.ts'
import { APIS } from './llm/endpoints.ts'
import type { Written } from './schema/root.ts'
import type { WrittenUpstream } from './schema/services.ts'
import type { Sources } from './sources.ts'
import { mapValues } from './to-bundle.ts'

type Tls = RedisStoreConfig['tls']

const DEFAULTS = { timeoutMs: 30_000, concurrency: 256 }
/** Models take minutes to answer, prompts carry documents, and a stream spends some 250 bytes on a token. */
const LLM_DEFAULTS = { timeoutMs: 1_800_000, concurrency: 1024 }
const LLM_BODY_BYTES = 32 * 2 ** 20
const LLM_RESPONSE_BYTES = 64 * 2 ** 20

export function toSettings(
  written: Written,
  sources: Sources,
  tls: Tls,
  outboundProxy: OutboundProxy | undefined,
): Omit<Config, 'bundle' | 'file' | 'files' | 'locate'> {
  const { limits, retention, sso, slack } = written
  return {
    listen: written.listen,
    adminListen: written.admin_listen,
    publicUrl: written.public_url,
    adminUrl: written.admin_url,
    allowedOrigins: written.allowed_origins,
    outboundProxy,
    store: toStore(written.store, sources, tls),
    namespace: written.namespace,
    secrets: written.secret,
    upstreams: mapValues(written.upstreams, (upstream, name) => ({
      ...toUpstream(upstream, name, sources),
      outboundProxy,
    })),
    webhooks: written.webhooks,
    signIn: sso && {
      issuer: sso.issuer,
      clientId: sso.client_id,
      clientSecret: sso.client_secret,
      scopes: sso.scopes,
      sessionMs: sso.session,
    },
    slack: slack && {
      botToken: slack.bot_token,
      appToken: slack.app_token,
      channels: slack.channels,
      apiUrl: slack.api_url,
    },
    limits: {
      bodyBytes: limits.body,
      bodyBytesOf: mapValues(
        written.upstreams,
        ({ body_limit, llm }) => body_limit ?? (llm && Math.max(limits.body, LLM_BODY_BYTES)),
      ),
      responseBytes: limits.response,
      depth: limits.depth,
      pendingPerAgent: limits.pending_per_agent,
      denialsPerSecond: limits.denials_per_second,
      denialBytes: limits.denial_bytes,
      bytesInFlight: limits.bytes_in_flight,
      connections: limits.connections,
    },
    retention: {
      callsMs: retention.calls,
      reportsMs: retention.reports,
      journalEntries: retention.journal,
      payloadBytes: retention.payloads,
      archive: retention.archive && sources.resolve(['retention'], retention.archive),
    },
  }
}

function toStore(store: Written['store'], sources: Sources, tls: Tls): StoreConfig {
  if ('folder' in store) return { kind: 'embedded', folder: sources.resolve(['store'], store.folder) }
  const { url, sentinel, cluster, shards, wait_replicas } = store
  return { kind: 'redis', url, sentinel, cluster, tls, shards, waitReplicas: wait_replicas }
}

function toUpstream(upstream: WrittenUpstream, name: string, sources: Sources): UpstreamConfig {
  const { url, mcp = {}, listen, llm, oauth } = upstream
  const api = llm && APIS[llm.api]
  const defaults = llm === undefined ? DEFAULTS : LLM_DEFAULTS
  const forwardHeaders = upstream.forward_headers.map((header) => header.toLowerCase())
  const common = {
    name,
    headers: Object.fromEntries(
      Object.entries(upstream.headers).map(([key, value]) => [key.toLowerCase(), value]),
    ),
    forwardHeaders: [...new Set([...forwardHeaders, ...(api?.forwardHeaders ?? [])])],
    oauth: oauth && {
      tokenUrl: oauth.token_url,
      clientId: oauth.client_id,
      clientSecret: oauth.client_secret,
      clientAuth: oauth.client_auth,
      grant: oauth.grant,
      scope: oauth.scope.join(' '),
      audience: oauth.audience,
    },
    timeoutMs: upstream.timeout ?? defaults.timeoutMs,
    concurrency: upstream.concurrency ?? defaults.concurrency,
  }
  if (url !== undefined && api !== undefined) {
    // The generated routes begin with the version, which SDKs' base URLs end in.
    const root = url.replace(new RegExp(`${api.version}/?(?=$|\\?)`), '')
    return { kind: 'http', ...common, url: root, listen, leastResponseBytes: LLM_RESPONSE_BYTES }
  }
  if (url !== undefined) return { kind: 'http', ...common, url, listen }
  const { command = '', args = [], env = {}, elicitation = true } = mcp
  const { share = mcp.url === undefined ? 'all' : 'agent' } = mcp
  const cwd = sources.resolve(['upstreams', name], '.')
  return {
    kind: 'mcp',
    ...common,
    mcp: mcp.url === undefined ? { command, args, env, cwd } : { url: mcp.url },
    share,
    elicitation,
    keepsOneProcess: mcp.url === undefined && mcp.share === undefined,
  }
}
