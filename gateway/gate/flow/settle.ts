// The second step: the sender records how its try ended, or that it never began.

import type { Call, StoredRefusal } from '../../model/call.ts'
import { ABSENT } from '../../model/step.ts'
import type { Draft } from '../../state/draft.ts'
import type { Attempt } from '../../upstream/upstream.ts'
import { AS_GATEWAY } from '../actors.ts'
import { commit, endingOf, intoDoubt, outcomeUnknown, transition } from '../calls/outcomes.ts'
import { changeCall, type Stored } from '../calls/stored.ts'
import type { Context } from '../context.ts'
import { rescheduleCall } from '../lifecycle/record-call.ts'
import { invitesRetry, mayBeResent, stateAfter } from '../lifecycle/settlement.ts'
import { endedWithoutEffect } from '../lifecycle/transitions.ts'
import type { Launch } from '../outbound/launch.ts'
import { type KeptAnswer, keepAnswer, shownAnswer } from '../payloads/answers.ts'
import { apply, type Plan, SKIP } from '../transact.ts'

function causeOf(attempt: Attempt): string {
  if (attempt.kind !== 'answered') return attempt.cause
  if (attempt.cause !== undefined) return attempt.cause
  const { status, mcp } = attempt.answer
  return mcp === undefined ? `the upstream answered ${status}` : 'the upstream answered with an error'
}

/** A safe tool fails without an answer too. */
function refusalAfter({ kind, cause }: Exclude<Attempt, { kind: 'answered' }>): StoredRefusal {
  return kind === 'never_sent'
    ? { code: 'upstream_unreachable', message: `Nothing was sent to the upstream: ${cause}.` }
    : {
        code: 'outcome_unknown',
        message: `The upstream gave no answer: ${cause}. This tool is safe to call again.`,
      }
}

/** `released` is the call as this gateway released it. `stored` is what has become of it since. */
function settled(
  context: Context,
  released: Call,
  launch: Launch,
  attempt: Attempt,
  stored: Stored,
  draft: Draft,
): Plan<Call> {
  const { call } = stored
  const { tool, principal, args } = launch
  const state = stateAfter(tool.spec, attempt)
  const answer = attempt.kind === 'answered' ? attempt.answer : undefined
  const kept = (): KeptAnswer | undefined => answer && keepAnswer(context, draft, call, answer, launch)
  const isResend = released.resends !== undefined
  const isOurs = stored.version !== ABSENT && call.step === released.step

  if (state === 'committed' && attempt.kind === 'answered') {
    if (call.state === 'committed' || call.state === 'reversed') return SKIP
    // A real success counts whatever was concluded meanwhile, and even if the ledger has forgotten the call.
    const cause = isOurs && call.state === 'released' ? (isResend ? 'resend' : undefined) : 'late_answer'
    const evidence = { tool, principal, args: args.value, result: () => attempt.result() }
    return apply(commit(context, draft, stored, evidence, { cause }, kept()))
  }
  // After a resend, no one try can prove that nothing happened.
  if (!isOurs) return SKIP
  const remarks = { cause: causeOf(attempt) }
  if (state === 'in_doubt' || isResend) {
    const followUp = attempt.kind === 'answered' ? attempt.followUp : undefined
    return call.state === 'released'
      ? apply(intoDoubt(context, draft, stored, remarks, isResend ? undefined : kept(), followUp))
      : SKIP
  }
  if (call.state !== 'released' && call.state !== 'in_doubt') return SKIP
  const refusal = attempt.kind === 'answered' ? undefined : refusalAfter(attempt)
  // If a failover lost this step, a call that may be resent would be sent after all.
  if (!mayBeResent(tool)) draft.mayBeForgotten()
  const ending = endingOf(context, draft, remarks, { answer: kept(), refusal })
  return apply(
    transition(context, draft, stored, endedWithoutEffect(call, 'failed', ending, invitesRetry(answer))),
  )
}

/** The call as it will be once the ledger has been told. */
function foreseen(context: Context, call: Call, { tool, redaction }: Launch, attempt: Attempt): Call {
  const state = stateAfter(tool.spec, attempt)
  // Until the ledger has a failure, reconciliation may send the call after all.
  const isCertain = state !== 'failed' || !mayBeResent(tool)
  if (isCertain && attempt.kind === 'answered')
    return { ...call, state, ...shownAnswer(attempt.answer, redaction) }
  if (isCertain && attempt.kind !== 'answered' && state === 'failed')
    return { ...call, state, refusal: refusalAfter(attempt) }
  return { ...call, state: 'in_doubt', refusal: outcomeUnknown(context, call.id, causeOf(attempt)) }
}

/** Never rejects. If the ledger cannot be reached, this goes on in the background. */
export async function settle(
  context: Context,
  released: Stored,
  launch: Launch,
  attempt: Attempt,
): Promise<Call> {
  const work = (): Promise<Stored> =>
    changeCall(context, AS_GATEWAY, released, (stored, draft) =>
      settled(context, released.call, launch, attempt, stored, draft),
    )
  try {
    const { call, version } = await work()
    return version === ABSENT ? foreseen(context, released.call, launch, attempt) : call
  } catch (error) {
    context.observer.ledgerFailed()
    context.chores.defer({ shard: released.shard, call: released.call.id, work }, error)
    return foreseen(context, released.call, launch, attempt)
  }
}

const ABANDONED = { cause: 'abandoned' }
const UNCONFIRMED: StoredRefusal = {
  code: 'ledger_unavailable',
  message: 'The ledger did not confirm the call, so nothing was sent.',
}

function undo(context: Context, before: Stored, planned: Call, stored: Stored, draft: Draft): Plan<Call> {
  const { call, version } = stored
  const end = (from: Call, state: 'failed' | 'cancelled'): Plan<Call> => {
    const ending = endingOf(context, draft, ABANDONED, { refusal: UNCONFIRMED })
    return apply(transition(context, draft, stored, endedWithoutEffect(from, state, ending, true)))
  }

  if (version === before.version) {
    // Any write changes the version that the late step expects. A new call gets a tombstone.
    if (version === ABSENT)
      return end({ ...planned, history: [], charges: [], invalidated: undefined }, 'failed')
    rescheduleCall(draft, call)
    return apply(call)
  }
  if (version === ABSENT || call.step !== planned.step) return SKIP
  if (before.call.state === 'in_doubt') {
    // It was a resend, which says nothing about the first try.
    return call.state === 'released' ? apply(intoDoubt(context, draft, stored, ABANDONED)) : SKIP
  }
  if (call.state === 'pending') return end(call, 'cancelled')
  return call.state === 'released' || call.state === 'in_doubt' ? end(call, 'failed') : SKIP
}

/**
 * For a step whose reply never came, and which would have made `planned` of `before`. Nothing was sent for it, so
 * this undoes it if it has applied, and shuts it out if not. It goes on in the background until the ledger answers.
 */
export function abandon(context: Context, before: Stored, planned: Call): void {
  const work = (): Promise<unknown> =>
    changeCall(context, AS_GATEWAY, before, (stored, draft) => undo(context, before, planned, stored, draft))
  void context.activity.during(context.chores.attempt({ shard: before.shard, call: planned.id, work }))
}
