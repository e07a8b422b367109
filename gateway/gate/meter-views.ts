import type { CallEvent } from '../model/call.ts'
import type { MeterView } from '../model/refusal.ts'
import { NOTHING } from '../model/step.ts'

/** The meters of a decision, with the ledger's true readings at that step. Empty for other events. */
export function meterViews(event: Pick<CallEvent, 'meters' | 'readings'>): Record<string, MeterView> {
  const views = (event.meters ?? []).map(({ name, key, counter, charge, limit, own }) => {
    const { committed, held: allHeld } = event.readings[counter] ?? NOTHING
    const held = Math.max(0, allHeld - own)
    const used = committed + held
    return [name, { key, used, committed, held, charge, after: used + charge, limit }] as const
  })
  return Object.fromEntries(views)
}
