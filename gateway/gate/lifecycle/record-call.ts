import type { WebhookConfig } from '../../config/config.ts'
import type { BundleSource } from '../../model/bundle-source.ts'
import { type Call, type CallEvent, firstEvent, indexOf } from '../../model/call.ts'
import { encodeCall } from '../../model/call-codec.ts'
import type { Entry, Judged, Subject } from '../../model/journal.ts'
import type { JsonObject } from '../../model/json.ts'
import type { Caller } from '../../model/principal.ts'
import { QUARTER_MS } from '../../model/windows.ts'
import type { Draft } from '../../state/draft.ts'
import { beginInvalidation, endInvalidation } from '../../state/fact-writes.ts'
import { addPayloads } from '../payloads/store.ts'
import { addClaims } from './claims.ts'
import { addEvents, tellSlack } from './events.ts'
import { addMoves } from './moves.ts'
import { addTwinListing } from './twins.ts'

/** What decides the events that a transition raises. */
export interface Audience {
  readonly meters: BundleSource['meters']
  readonly webhooks: readonly WebhookConfig[]
  readonly hasSlack?: boolean | undefined
}

export function subjectOf({ tenant, agent, user, chain, chainNames }: Caller): Subject {
  return { tenant, agent, user, chain, chainNames }
}

function isInvalidating(call: Call | undefined): boolean {
  return call?.state === 'released' || call?.state === 'in_doubt'
}

function addInvalidations(draft: Draft, before: Call | undefined, after: Call): void {
  if (isInvalidating(before) === isInvalidating(after) && after.state !== 'committed') return
  const change = isInvalidating(after) ? beginInvalidation : endInvalidation
  for (const key of after.invalidated ?? []) change(draft, key, after.id)
}

/** Reports count a call on the date of its first release. Its entry says when that was, if the date may differ. */
function effectTime(draft: Draft, call: Call): number | undefined {
  if (call.state !== 'committed' && call.state !== 'reversed') return undefined
  const at = firstEvent(call, 'released')?.at ?? draft.now
  return draft.hasPassed(at - (at % QUARTER_MS) + QUARTER_MS) ? at : undefined
}

function detailOf(draft: Draft, call: Call): Entry['detail'] {
  const { cause, note } = call.history[call.history.length - 1] as CallEvent
  const effectAt = effectTime(draft, call)
  const labels = call.derived?.labels as JsonObject | undefined
  if ((cause ?? note ?? effectAt ?? labels ?? call.approvals) === undefined) return undefined
  return { cause, note, effect_at: effectAt, approvals: call.approvals, ...labels }
}

/** Writes a call with a new time at which it is due, and nothing else changed. */
export function rescheduleCall(draft: Draft, call: Call): void {
  draft.write(call.id, encodeCall(call))
  draft.index(indexOf(call.state), call.id, call.due)
}

/** Adds to the draft all that follows from a call's newest event. `before` is absent if the ledger lacks the call. */
export function recordCall(
  draft: Draft,
  before: Call | undefined,
  after: Call,
  audience: Audience,
  judged?: Judged,
): void {
  // The first write gets the step's readings, and tells a repeated step from a new one.
  rescheduleCall(draft, after)
  if (before !== undefined && indexOf(before.state) !== indexOf(after.state))
    draft.index(indexOf(before.state), after.id, null)
  addMoves(draft, before, after)
  addClaims(draft, before, after)
  addPayloads(draft, before, after, judged !== undefined)
  addInvalidations(draft, before, after)
  addEvents(draft, before, after, audience.meters, audience.webhooks)
  addTwinListing(draft, before, after)
  if (audience.hasSlack && after.approvals !== undefined) tellSlack(draft, after)

  const { cause, by } = after.history[after.history.length - 1] as CallEvent
  const { tenant, agent, user, chain, chainNames } = after.caller
  draft.journal(
    cause === 'voted' ? 'voted' : after.state,
    { tenant, agent, user, chain, chainNames, trace: after.trace, call: after.id, tool: after.tool, by },
    detailOf(draft, after),
    judged,
  )
}
