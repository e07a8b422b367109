// Wires a configuration into a running gateway.

import { setTimeout as sleep } from 'node:timers/promises'
import { createAdminApp } from '../admin/app.ts'
import { findTwins } from '../admin/reads/twins.ts'
import { JournalTrimmer } from '../audit/trimmer.ts'
import { compileBundle } from '../bundle/bundle.ts'
import type { Address, Config } from '../config/config.ts'
import { located } from '../config/located.ts'
import { proxyVariablesIn } from '../config/outbound-proxy.ts'
import type { Core } from '../gate/api.ts'
import { openCore } from '../gate/core.ts'
import { createAgentsApp } from '../http/agents-app.ts'
import type { App } from '../http/app.ts'
import { createProxyApp } from '../http/proxy.ts'
import { migrate } from '../ledger/migration.ts'
import { openLedger } from '../ledger/open.ts'
import { mountMcp } from '../mcp/routes.ts'
import { sharedAbortController } from '../model/abort.ts'
import { startNotifying } from '../notify/start.ts'
import { cacheDisagreements, cedarEvaluations } from '../policy/compile.ts'
import { followTotals } from '../reports/totals.ts'
import { createLog, type Log } from '../telemetry/log.ts'
import { openTelemetry } from '../telemetry/open.ts'
import { type Reading, readConfig } from './config-reader.ts'
import { type Listener, listen } from './listener.ts'
import { LiveSettings } from './live-settings.ts'
import { createReload, overtakingOf, type Reload } from './reload.ts'

/** Beyond an upstream's time-out, for the step that settles the call. */
const SETTLE_MS = 5000
/** For last answers to reach their callers, and for upstreams to close. */
const LINGER_MS = 2000

export interface GatewayOptions {
  readonly log?: Log | undefined
  /** Reads the configuration again. Default: from the same file, with the process's environment. */
  readonly read?: (() => Promise<Reading>) | undefined
  /** For tests: the time, in place of the ledger's own clock. */
  readonly now?: (() => number) | undefined
}

export interface Addresses {
  readonly agents: string
  readonly admin: string
  /** By upstream. */
  readonly proxies: Readonly<Record<string, string>>
}

export interface Gateway {
  /** URLs with the real ports. */
  readonly addresses: Addresses
  readonly core: Core
  readonly reload: Reload
  /** Gives released calls `drainMs` to settle (default: as long as they can take). Safe to call twice. */
  close(drainMs?: number): Promise<void>
}

function atMost(ms: number, work: Promise<unknown>): Promise<unknown> {
  return Promise.race([work, sleep(ms, undefined, { ref: false })])
}

function longestCallMs(core: Core): number {
  return Math.max(0, ...[...core.settings().upstreams.values()].map(({ timeoutMs }) => timeoutMs)) + SETTLE_MS
}

/** Rejects with ConfigError, LedgerUnavailable or Failure, and then leaves nothing open. */
export async function startGateway(config: Config, options: GatewayOptions = {}): Promise<Gateway> {
  const { log = createLog(), read = () => readConfig(config.file) } = options
  // Before anything is opened, so that bad rules are reported even when the store is down.
  await located(config, () => compileBundle(config.bundle))

  const ignored = config.outboundProxy === undefined ? proxyVariablesIn(process.env) : []
  if (ignored.length > 0)
    log.warn(`Ignoring ${ignored.join(' and ')}. To use a proxy, set "outbound_proxy: env"`)

  const closing = sharedAbortController()
  const entrances: Listener[] = []
  /** Run last to first. */
  const closers: ((drainMs?: number) => Promise<unknown>)[] = []
  let closed: Promise<void> | undefined
  async function closeAll(drainMs?: number): Promise<void> {
    closing.abort()
    for (const close of closers.reverse()) {
      await close(drainMs).catch((err) => log.error({ err }, 'A part of the gateway did not close cleanly'))
    }
  }

  try {
    const ledger = await openLedger(config.store, config.namespace, log, { now: options.now })
    closers.push(() => ledger.close())
    await located(config, () => migrate(ledger, log))
    // Metrics can be exported before the core is open.
    let source = () => config.bundle
    const isShadowMode = () => source().mode === 'shadow'
    const telemetry = await openTelemetry({
      ledger,
      cedarEvaluations,
      cacheDisagreements,
      isShadowMode,
      log,
      outboundProxy: config.outboundProxy,
    })
    closers.push(() => telemetry.shutdown())
    const settings = new LiveSettings(config, log)
    closers.push(() => atMost(LINGER_MS, settings.close()))

    const { observer, metrics } = telemetry
    const core = await located(config, () =>
      openCore({
        ledger,
        source: config.bundle,
        isOvertaken: overtakingOf(config, 0),
        settings: () => settings.current,
        log,
        observer,
      }),
    )
    source = () => core.bundle().source
    const totals = followTotals(core, log)
    closers.push(() => atMost(LINGER_MS, totals.close()))
    const notifying = startNotifying(core, (call) => findTwins(core, totals, call), closing.signal, log)
    closers.push(() => notifying.close())
    const trimmer = new JournalTrimmer(ledger, () => settings.current.retention, log, [totals])
    closers.push(() => atMost(LINGER_MS, trimmer.close()))
    let admin: Listener | undefined
    closers.push((drainMs = longestCallMs(core)) => drain(core, entrances, admin, drainMs))
    core.startUpkeep()
    totals.start()
    trimmer.start()

    const enter = async (app: App, address: Address, key: string): Promise<string> => {
      const listener = await listen(app, address, key, log, config.limits.connections)
      entrances.push(listener)
      return listener.url
    }
    const agentsApp = createAgentsApp(core, log)
    mountMcp(agentsApp, core, () => ({ ...settings.config, listen: config.listen }), log, closing.signal)
    const agents = await enter(agentsApp, config.listen, 'listen')
    const proxies: Record<string, string> = {}
    for (const [name, upstream] of Object.entries(config.upstreams)) {
      if (upstream.kind !== 'http' || upstream.listen === undefined) continue
      proxies[name] = await enter(
        createProxyApp(core, name, log),
        upstream.listen,
        `upstreams.${name}.listen`,
      )
    }

    // Last, so that nothing reports ready before every port is open.
    const reload = createReload({ started: config, read, core, settings, log })
    const adminApp = createAdminApp(core, {
      reload: (by) => reload({ by }),
      metrics,
      ready: () => (closing.signal.aborted ? 'The gateway is shutting down.' : core.unready()),
      closing: closing.signal,
      totals,
      log,
    })
    admin = await listen(adminApp, config.adminListen, 'admin_listen', log, config.limits.connections)

    const addresses = { agents, admin: admin.url, proxies }
    return { addresses, core, reload, close: (drainMs) => (closed ??= closeAll(drainMs)) }
  } catch (error) {
    await closeAll(0)
    throw error
  }
}

/** The operators' port stays open meanwhile, for probes and metrics. */
async function drain(
  core: Core,
  entrances: Listener[],
  admin: Listener | undefined,
  drainMs: number,
): Promise<void> {
  const answered = entrances.map((entrance) => entrance.finish())
  await core.close(drainMs)
  await atMost(LINGER_MS, Promise.all([...answered, admin?.finish()]))
  for (const listener of [...entrances, admin]) listener?.cut()
}
