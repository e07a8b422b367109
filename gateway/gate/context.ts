import type { Bundles } from '../bundle/bundles.ts'
import type { Runtime } from '../state/runtime.ts'
import type { Store } from '../state/store.ts'
import type { Log } from '../telemetry/log.ts'
import type { Observer } from '../telemetry/observer.ts'
import type { Authenticator } from './agent/authenticator.ts'
import type { LocalSettings } from './api.ts'
import type { Activity } from './flow/activity.ts'
import type { Chores } from './flow/chores.ts'
import type { DenialQuota } from './flow/denial-quota.ts'

/** The parts of one gateway that every operation of the gate works with. */
export interface Context {
  readonly store: Store
  readonly bundles: Bundles
  readonly authenticator: Authenticator
  readonly activity: Activity
  readonly chores: Chores
  readonly denials: DenialQuota
  readonly runtime: Runtime
  readonly log: Log
  readonly observer: Observer
  /** Fires when the gateway starts to shut down. */
  readonly closing: AbortSignal
  settings(): LocalSettings
}
