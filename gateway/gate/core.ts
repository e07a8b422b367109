// Puts the gate together.

import { Bundles } from '../bundle/bundles.ts'
import { Presence } from '../bundle/presence.ts'
import { JwtVerifier } from '../identity/jwt.ts'
import { sharedAbortController } from '../model/abort.ts'
import { systemRuntime } from '../state/runtime.ts'
import { Store } from '../state/store.ts'
import { Turns } from '../state/turns.ts'
import { recurringWarning } from '../telemetry/log.ts'
import { silentObserver } from '../telemetry/observer.ts'
import { Authenticator } from './agent/authenticator.ts'
import { createGate } from './agent/gate.ts'
import type { Core, CoreOptions } from './api.ts'
import { DoubtedHolds } from './calls/doubts.ts'
import type { Context } from './context.ts'
import { createOperatorGate } from './operator/gate.ts'
import { publish } from './operator/whole-ledger.ts'
import { PayloadReader } from './payloads/store.ts'
import { Activity } from './upkeep/activity.ts'
import { Chores } from './upkeep/chores.ts'
import { DenialQuota } from './upkeep/denial-quota.ts'
import { Upkeep } from './upkeep/upkeep.ts'

/** Rejects with ConfigError or LedgerUnavailable. */
export async function openCore(options: CoreOptions): Promise<Core> {
  const { ledger, source, settings, log, observer = silentObserver, runtime = systemRuntime } = options
  const store = new Store(ledger, runtime)
  const bundles = new Bundles(store, source, log, runtime)
  const presence = new Presence(store, runtime)
  const closing = sharedAbortController()
  const context: Context = {
    store,
    bundles,
    authenticator: new Authenticator(
      store,
      bundles,
      new JwtVerifier(log, () => settings().outboundProxy),
      settings,
    ),
    turns: new Turns(runtime),
    doubts: new DoubtedHolds(store),
    payloads: new PayloadReader(store, runtime),
    activity: new Activity(),
    chores: new Chores(log),
    denials: new DenialQuota(),
    runtime,
    log,
    warnOfLedger: recurringWarning(log, 'The ledger failed to take a step'),
    observer,
    closing: closing.signal,
    settings,
  }
  const upkeep = new Upkeep(context, presence)

  await bundles.start(presence, options.isOvertaken)
  await upkeep.prepare()

  let closed: Promise<void> | undefined
  return {
    gate: createGate(context),
    operatorGate: createOperatorGate(context),
    ledger,
    settings,
    bundle: () => bundles.current,
    now: () => store.now(0),
    publish: (next, by, isOvertaken) => publish(context, next, by, isOvertaken),
    unready: () => upkeep.unready(),
    upkeep: () => upkeep.once(),
    startUpkeep: () => upkeep.start(),
    close(drainMs) {
      closing.abort()
      closed ??= upkeep.finish(drainMs)
      return closed
    },
  }
}
