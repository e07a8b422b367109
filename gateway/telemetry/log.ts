import { type Logger, pino } from 'pino'

export type Log = Pick<Logger, 'debug' | 'info' | 'warn' | 'error'>

/** JSON lines on stderr, which leaves stdout to commands and to MCP over stdio. Never log keys or arguments. */
export function createLog(level: string = process.env.HOLDGATE_LOG_LEVEL ?? 'info'): Log {
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    // A log on a full disk must not stop the gateway. Lines wait for room, and past the limit are dropped.
    pino.destination({ dest: 2, sync: true, maxLength: 16 << 20 }).on('error', () => {}),
  )
}

const WARN_EVERY_MS = 60_000

/** For a fault that may recur with every call. It is logged with its cause at most once a minute. */
export function recurringWarning(log: Log, message: string): (cause: string) => void {
  let warnedAt = Number.NEGATIVE_INFINITY
  return (cause) => {
    if (performance.now() - warnedAt < WARN_EVERY_MS) return
    warnedAt = performance.now()
    log.warn({ cause }, message)
  }
}
