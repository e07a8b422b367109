import type { Bundles } from '../bundle/bundles.ts'
import type { Runtime } from '../state/runtime.ts'
import type { Store } from '../state/store.ts'
import type { Turns } from '../state/turns.ts'
import type { Log, RecurringWarning } from '../telemetry/log.ts'
import type { Observer } from '../telemetry/observer.ts'
import type { Authenticator } from './agent/authenticator.ts'
import type { LocalSettings } from './api.ts'
import type { DoubtedHolds } from './calls/doubts.ts'
import type { PayloadReader } from './payloads/store.ts'
import type { Activity } from './upkeep/activity.ts'
import type { Chores } from './upkeep/chores.ts'
import type { DenialQuota } from './upkeep/denial-quota.ts'

/** The parts of one gateway that every operation of the gate works with. */
export interface Context {
  readonly store: Store
  readonly bundles: Bundles
  readonly authenticator: Authenticator
  readonly turns: Turns
  readonly doubts: DoubtedHolds
  readonly payloads: PayloadReader
  readonly activity: Activity
  readonly chores: Chores
  readonly denials: DenialQuota
  readonly runtime: Runtime
  readonly log: Log
  /** Logs why a step failed, which agents are not told in full. */
  readonly warnOfLedger: RecurringWarning
  readonly observer: Observer
  /** Fires when the gateway starts to shut down. */
  readonly closing: AbortSignal
  settings(): LocalSettings
}
