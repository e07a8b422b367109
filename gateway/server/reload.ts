import { isDeepStrictEqual } from 'node:util'
import type { IsOvertaken } from '../bundle/bundles.ts'
import type { Config } from '../config/config.ts'
import { haveChanged } from '../config/fingerprint.ts'
import type { Core, Publication } from '../gate/api.ts'
import { ConfigError, describeDiagnostic } from '../model/diagnostic.ts'
import type { Operator } from '../model/principal.ts'
import type { Log } from '../telemetry/log.ts'
import type { Reading, Unlocated } from './config-reader.ts'
import { refuseIfCutShort } from './cut-short.ts'
import type { LiveSettings } from './live-settings.ts'

export interface Reloaded extends Publication {
  /** Keys whose change takes effect only when the gateway is restarted. */
  readonly restart: readonly string[]
  /** Agents and operators whose key was removed or replaced before, and stays dead. */
  readonly dead_keys: readonly string[]
}

export interface ReloadCause {
  /** An operator, or for the journal, what set the reload off. */
  readonly by: Operator | string
  /**
   * Nobody asked for it. So a file that was merely touched does not undo what another gateway has published
   * since, and one that looks half written is refused.
   */
  readonly byWatcher?: boolean | undefined
}

/** Rejects with ConfigError, Refused or LedgerUnavailable, after logging why. */
export type Reload = (cause: ReloadCause) => Promise<Reloaded>

interface Parts {
  readonly started: Config
  readonly read: () => Promise<Reading>
  readonly core: Core
  readonly settings: LiveSettings
  readonly log: Log
}

const nameOf = (by: ReloadCause['by']): string => (typeof by === 'string' ? by : by.id)

/** Files that have changed give way to a bundle that was published after `since`, as `performance.now()` counts. */
export function overtakingOf({ files }: Unlocated, since: number): IsOvertaken {
  return (ageMs) => ageMs < performance.now() - since && haveChanged(files)
}

function fixedAtStart(config: Unlocated): Record<string, unknown> {
  const { listen, store, namespace } = config
  const ports = Object.values(config.upstreams).map((upstream) => [
    `upstreams.${upstream.name}.listen`,
    upstream.kind === 'http' ? upstream.listen : undefined,
  ])
  return {
    listen,
    admin_listen: config.adminListen,
    store,
    namespace,
    'limits.connections': config.limits.connections,
    ...Object.fromEntries(ports),
  }
}

function keysNeedingRestart(started: Config, wanted: Unlocated): string[] {
  const [before, after] = [fixedAtStart(started), fixedAtStart(wanted)]
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]))
}

/** Reloads run one at a time, and each reads the files when its turn comes. */
export function createReload({ started, read, core, settings, log }: Parts): Reload {
  let lastRead = started.bundle
  let hasGivenWay = false
  let queue: Promise<unknown> = Promise.resolve()

  async function reload(cause: ReloadCause): Promise<Reloaded> {
    // An edit that was undone publishes nothing, so any bundle may be the later one. But files that never stand still
    // must be published too.
    const since = hasGivenWay ? performance.now() : Number.NEGATIVE_INFINITY
    const reading = await read()
    const isOvertaken = overtakingOf(reading.config, since)
    hasGivenWay = false
    try {
      return await apply(reading.config, cause, (ageMs) => {
        hasGivenWay = isOvertaken(ageMs)
        return hasGivenWay
      })
    } catch (error) {
      throw error instanceof ConfigError ? new ConfigError(await reading.locate(error.diagnostics)) : error
    } finally {
      reading.close()
    }
  }

  async function apply(
    config: Unlocated,
    { by, byWatcher }: ReloadCause,
    isOvertaken: IsOvertaken,
  ): Promise<Reloaded> {
    const isUnedited = byWatcher && isDeepStrictEqual(config.bundle, lastRead)
    if (byWatcher && !isUnedited) refuseIfCutShort(config, core.bundle().source)
    const publication = await settings.change(config, async () =>
      isUnedited
        ? { generation: core.bundle().generation, changed: false }
        : core.publish(config.bundle, by, isOvertaken),
    )
    lastRead = config.bundle
    const restart = keysNeedingRestart(started, config)
    log.info({ by: nameOf(by), ...publication }, 'Reloaded')
    if (restart.length > 0)
      log.warn({ keys: restart }, 'These keys changed, and need a restart to take effect')
    return { ...publication, restart, dead_keys: core.bundle().withDeadKeys() }
  }

  return (cause) => {
    const reloaded = queue.then(() => reload(cause))
    queue = reloaded.catch((error: Error) => {
      if (error instanceof ConfigError) {
        const errors = error.diagnostics.map(describeDiagnostic)
        log.error({ by: nameOf(cause.by), errors }, 'The reload was refused, and nothing changed')
      } else log.error({ by: nameOf(cause.by), cause: error.message }, 'The reload failed')
    })
    return reloaded
  }
}
