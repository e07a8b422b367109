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

export type RecurringWarning = (cause: string, kind?: string) => void

/** For a fault that may recur with every call. Each of its few kinds is logged at most once a minute. */
export function recurringWarning(log: Log, message: string): RecurringWarning {
  const quietUntil = new Map<string | undefined, number>()
  return (cause, kind) => {
    if (performance.now() < (quietUntil.get(kind) ?? 0)) return
    quietUntil.set(kind, performance.now() + WARN_EVERY_MS)
    log.warn({ cause }, message)
  }
}
