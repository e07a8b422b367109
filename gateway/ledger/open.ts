import type { StoreConfig } from '../config/config.ts'
import type { Log } from '../telemetry/log.ts'
import type { Ledger } from './ledger.ts'
import type { LedgerTuning } from './opening.ts'

/**
 * Rejects with LedgerUnavailable if Redis cannot be reached, and with ConfigError if the store is unfit.
 * Only the chosen store's driver is loaded.
 */
export async function openLedger(
  store: StoreConfig,
  namespace: string,
  log: Log,
  tuning: LedgerTuning = {},
): Promise<Ledger> {
  if (store.kind === 'embedded') {
    const { openEmbeddedLedger } = await import('./embedded/embedded-ledger.ts')
    return openEmbeddedLedger(store.folder, namespace, log, tuning)
  }
  const { openRedisLedger } = await import('./redis/open.ts')
  return openRedisLedger(store, namespace, log, tuning)
}
