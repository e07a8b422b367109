import type { StoredRecord } from '../model/step.ts'
import { stateOf } from './view.ts'

/** What operators have set on an agent, a tool or a tenant. The record exists only while it says something. */
export interface Control {
  readonly frozen?: true | undefined
  /** Agents only: replaces the configured level. */
  readonly trust?: number | undefined
}

/** `trust: null` goes back to the configured level. */
export interface ControlChange {
  readonly frozen?: boolean | undefined
  readonly trust?: number | null | undefined
}

export function controlOf(record: Pick<StoredRecord, 'value'> | undefined): Control {
  return stateOf<Control>(record) ?? {}
}

export function changedControl(control: Control | undefined, change: ControlChange): Control | undefined {
  const frozen = (change.frozen ?? control?.frozen) || undefined
  const trust = change.trust === undefined ? control?.trust : (change.trust ?? undefined)
  return frozen === undefined && trust === undefined ? undefined : { frozen, trust }
}
