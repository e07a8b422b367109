// The ways in which an open call goes on, each written into a draft. Senders, upkeep, agents and operators share them.

import type { Bundle } from '../../bundle/bundle.ts'
import type { Tool } from '../../bundle/tool.ts'
import { type Call, callPath, firstEvent, type StoredRefusal } from '../../model/call.ts'
import type { Judged } from '../../model/journal.ts'
import type { JsonObject, JsonValue } from '../../model/json.ts'
import type { Principal } from '../../model/principal.ts'
import { ABSENT } from '../../model/step.ts'
import type { Draft } from '../../state/draft.ts'
import type { Context } from '../context.ts'
import { scopeOf } from '../judge/judge.ts'
import { storedArgs } from '../judge/recorded.ts'
import { lastKnownPrincipal } from '../judge/standing.ts'
import { recordCall } from '../lifecycle/record-call.ts'
import { nextTryAt, reconcileOf } from '../lifecycle/schedule.ts'
import { costsOf, recordFacts } from '../lifecycle/settlement.ts'
import type { Ending } from '../lifecycle/transitions.ts'
import { committed, doubted, endedWithoutEffect, type Remarks } from '../lifecycle/transitions.ts'
import { answerKeptBy, type KeptAnswer } from '../payloads/answers.ts'
import type { Stored } from './stored.ts'

/** What `settle` and `records` expressions read. */
export interface Evidence {
  readonly tool: Tool
  readonly principal: Principal
  readonly args: JsonObject
  readonly result?: (() => JsonValue | undefined) | undefined
}

export function endingOf(
  context: Context,
  draft: Draft,
  remarks: Remarks,
  outcome?: Pick<Ending, 'answer' | 'refusal'>,
): Ending {
  const retentionMs = context.settings().retention.callsMs
  return { now: draft.now, retentionMs, remarks, answer: outcome?.answer, refusal: outcome?.refusal }
}

/** Adds to the draft all that takes the call to `next`. `from` is absent for a new call. */
export function transition(
  context: Context,
  draft: Draft,
  from: Stored | undefined,
  next: Call,
  judged?: Judged,
): Call {
  const { webhooks, slack } = context.settings()
  const audience = { meters: context.bundles.current.source.meters, webhooks, hasSlack: slack !== undefined }
  recordCall(draft, from?.version === ABSENT ? undefined : from?.call, next, audience, judged)
  return next
}

export function outcomeUnknown({ settings }: Context, id: string, cause: string): StoredRefusal {
  const message = `The call ${id} may or may not have taken effect: ${cause}. Do not send it again. Its charges are held until the outcome is known; follow it at ${callPath(id, settings())}.`
  return { code: 'outcome_unknown', message }
}

/** For a call that is found to have happened without its own answer. Undefined if its tool has been removed. */
export function evidenceWithoutResult(bundle: Bundle, call: Call, draft: Draft): Evidence | undefined {
  const tool = bundle.tool(call.tool)
  return (
    tool && {
      tool,
      principal: lastKnownPrincipal(bundle, call.caller, draft),
      args: storedArgs(call.args).value,
    }
  )
}

export function commit(
  context: Context,
  draft: Draft,
  stored: Stored,
  evidence: Evidence | undefined,
  remarks: Remarks,
  answer?: KeptAnswer,
): Call {
  // A call whose commit is forgotten keeps its hold, and goes into doubt.
  draft.mayBeForgotten()
  // The claims of a call that the ledger has forgotten may be another call's by now.
  const call = stored.version === ABSENT ? { ...stored.call, claims: undefined } : stored.call
  const ending = endingOf(context, draft, remarks, { answer })
  if (evidence === undefined)
    return transition(context, draft, stored, committed(call, { charges: call.charges }, ending))

  const { tool, principal, args, result } = evidence
  const scope = scopeOf(tool, args, principal, draft, { result, derived: { ...call.derived } })
  const costs = costsOf(call.charges, tool, scope)
  const next = transition(context, draft, stored, committed(call, costs, ending))
  if (costs.estimatedBecause !== undefined) {
    const fields = { call: call.id, tool: call.tool, cause: costs.estimatedBecause }
    context.log.warn(fields, 'The real cost of a call is not known, so its hold is booked as an estimate')
  }
  if (tool.records.length === 0) return next
  const facts = recordFacts(draft, tool, scope, `call:${next.id}`, firstEvent(next, 'released')?.seq ?? 0)
  if (facts.length > 0) {
    context.log.warn(
      { call: call.id, tool: call.tool, facts },
      'The result has no value for facts that the tool records',
    )
  }
  return next
}

/** For a call in doubt that is found to have had no effect. It keeps any answer that it got. */
export function failAfterDoubt(context: Context, draft: Draft, stored: Stored, remarks: Remarks): Call {
  const { call } = stored
  const ending = endingOf(context, draft, remarks, {
    answer: answerKeptBy(call),
  })
  return transition(context, draft, stored, endedWithoutEffect(call, 'failed', ending))
}

export function intoDoubt(
  context: Context,
  draft: Draft,
  stored: Stored,
  remarks: Remarks,
  answer?: KeptAnswer,
  followUp?: string,
): Call {
  draft.mayBeForgotten()
  const call = followUp === undefined ? stored.call : { ...stored.call, followUp }
  const cause =
    remarks.cause === 'deadline' ? 'no outcome was recorded in time' : (remarks.cause ?? 'no answer came')
  const refusal =
    (answer ?? call.response) === undefined ? outcomeUnknown(context, call.id, cause) : undefined
  const due = nextTryAt(
    reconcileOf(call, context.bundles.current.tool(call.tool)?.spec, draft.now),
    call,
    draft.now,
  )
  return transition(
    context,
    draft,
    stored,
    doubted(call, due, endingOf(context, draft, remarks, { answer, refusal })),
  )
}

export function endPending(
  context: Context,
  draft: Draft,
  stored: Stored,
  state: 'rejected' | 'expired' | 'cancelled',
  remarks: Remarks,
): Call {
  // It would just expire again.
  if (state === 'expired') draft.mayBeForgotten()
  const ending = endingOf(context, draft, remarks)
  return transition(context, draft, stored, endedWithoutEffect(stored.call, state, ending))
}
