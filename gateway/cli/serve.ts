// A gateway as a process: files that are watched, and signals.

import { loadConfig } from '../config/load.ts'
import { ConfigError, type Diagnostic, describeDiagnostic } from '../model/diagnostic.ts'
import { EXIT_FAILED, EXIT_USAGE, Failure } from '../model/failure.ts'
import { type Reading, readConfig, type Unlocated } from '../server/config-reader.ts'
import { type Gateway, startGateway } from '../server/gateway.ts'
import { WatchedFiles } from '../server/watched-files.ts'
import { createLog, type Log } from '../telemetry/log.ts'
import { showDiagnostics } from './diagnostics.ts'
import { printJson } from './output.ts'

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent']

export interface ServeOptions {
  readonly config: string
  readonly watch: boolean
  /** In milliseconds. */
  readonly drain?: number
  readonly json?: boolean
}

/** Work that the gateway runs for, and stops after. */
interface Guest {
  adapt<Adapted extends Unlocated>(config: Adapted): Adapted
  run(gateway: Gateway): Promise<void>
}

function openLog(): Log {
  const level = process.env.HOLDGATE_LOG_LEVEL?.toLowerCase() || 'info'
  if (LOG_LEVELS.includes(level)) return createLog(level)
  throw new Failure(`HOLDGATE_LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}.`, EXIT_USAGE)
}

async function start(file: string, files: WatchedFiles, log: Log, guest?: Guest): Promise<Gateway> {
  const listeners = {
    onRead: (name: string, fingerprint: string): void => files.note(name, fingerprint),
    onWarning: (warning: Diagnostic): void => log.warn(describeDiagnostic(warning)),
  }
  const adapt: Guest['adapt'] = guest?.adapt ?? ((config) => config)
  const read = async (): Promise<Reading> => {
    const reading = await readConfig(file, listeners)
    return { ...reading, config: adapt(reading.config) }
  }
  try {
    return await startGateway(adapt(loadConfig(file, listeners)), { log, read })
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    throw new Failure(showDiagnostics('error', error.diagnostics, file), EXIT_USAGE)
  }
}

/** Resolves when the gateway has been told to stop, and has. */
export async function serve(options: ServeOptions, guest?: Guest): Promise<void> {
  const log = openLog()
  // No decision rests on a promise that nobody awaits, and an exit would put every call in flight in doubt.
  process.on('unhandledRejection', (err) =>
    log.error({ err }, 'A promise was rejected, and nothing handled it'),
  )
  process.on('uncaughtExceptionMonitor', (err) =>
    log.error({ err }, 'Stopping at an error that nothing caught'),
  )
  const files = new WatchedFiles()
  const starting = start(options.config, files, log, guest)
  // Unhandled, SIGHUP would end the process. A reload that fails has logged why.
  process.on('SIGHUP', () => starting.then((gateway) => gateway.reload({ by: 'SIGHUP' })).catch(() => {}))
  const gateway = await starting
  const stopped = stopSignal(log)

  if (options.watch) {
    files.watch(() =>
      gateway.reload({ by: 'file change', byWatcher: true }).then(
        () => 'done',
        (error) => (error instanceof ConfigError ? 'done' : 'retry'),
      ),
    )
  }
  const listening = { ...gateway.addresses, generation: gateway.core.bundle().generation }
  log.info(listening, 'Listening')
  if (options.json) printJson(listening)

  log.info({ signal: await Promise.race([stopped, guest?.run(gateway) ?? stopped]) }, 'Draining')
  files.stop()
  await gateway.close(options.drain)
  log.info('Stopped')
}

/** Ctrl-C under npm arrives twice, from the terminal and from npm, so only a later repeat stops at once. */
function stopSignal(log: Log): Promise<NodeJS.Signals> {
  let firstAt: number | undefined
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAt ??= performance.now()
      resolve(signal)
      if (performance.now() - firstAt < 1000) return
      log.warn({ signal }, 'Stopping at once. Calls in flight will be in doubt.')
      process.exit(EXIT_FAILED)
    }
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal)
  })
}
