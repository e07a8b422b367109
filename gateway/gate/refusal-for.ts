import { LedgerUnavailable } from '../ledger/ledger.ts'
import { Refusal } from '../model/refusal.ts'

/** A step's guards failed too many times in a row. Nothing was written. */
export class Contended extends Error {
  override readonly name = 'Contended'
}

const RETRY_SOON = { retryAfterMs: 1000 }

export const SHUTTING_DOWN = new Refusal(
  'overloaded',
  'This gateway is shutting down, so nothing was sent. Try again.',
  RETRY_SOON,
)

export type Reader = 'agent' | 'operator'

/** Any error denies. An unexpected one keeps its message for the log. */
export function refusalFor(error: unknown, reader: Reader = 'agent'): Refusal {
  if (error instanceof LedgerUnavailable) {
    const cause = reader === 'operator' ? error.message : error.summary
    const message = `The ledger is unavailable, so nothing was sent. ${cause}`
    return new Refusal('ledger_unavailable', message, RETRY_SOON)
  }
  if (error instanceof Contended) {
    const message = 'The state that this depends on kept changing, so nothing was sent. Try again.'
    return new Refusal('overloaded', message, RETRY_SOON)
  }
  return new Refusal('internal_error', "The gateway failed unexpectedly. The cause is in the gateway's log.")
}
