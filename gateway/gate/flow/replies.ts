// What a caller is told about a call, from the call alone.

import type { Answer } from '../../model/answer.ts'
import type { Call, CallState } from '../../model/call.ts'
import { Refusal } from '../../model/refusal.ts'
import type { Reply } from '../api.ts'
import { meterViews } from '../meter-views.ts'

const ENDED_WITHOUT_ANSWER: Partial<Record<CallState, string>> = {
  rejected: 'was rejected by an approver',
  expired: 'expired before it was approved',
  cancelled: 'was cancelled',
  failed: 'was found to have had no effect',
}

export function refused(refusal: Refusal, call?: Call, replayed = false): Reply {
  return { kind: 'refused', call, refusal, replayed }
}

/** For a call that was found to have happened, although its answer was lost. */
function answerInLieu({ id, state }: Call): Answer {
  const message = "The call took effect, but the upstream's answer was lost."
  const body = Buffer.from(JSON.stringify({ call: id, state, message }))
  return { status: 200, headers: { 'content-type': 'application/json', 'holdgate-answer': 'lost' }, body }
}

function refusalOf(call: Call): Refusal {
  const { id, state, refusal, rules } = call
  if (state === 'released') {
    return new Refusal(
      'in_progress',
      `The call ${id} is still running. Ask again, or follow it at /v1/calls/${id}.`,
    )
  }
  if (refusal === undefined) {
    const message = `The call ${id} ${ENDED_WITHOUT_ANSWER[state]}. A new try needs a new idempotency key.`
    return new Refusal(state === 'failed' ? 'wrong_state' : 'denied', message)
  }
  if (state !== 'denied') return new Refusal(refusal.code, refusal.message)
  const decision = call.history.at(-1)
  const meters = decision?.meters?.length ? meterViews(decision) : undefined
  return new Refusal(refusal.code, refusal.message, { rules, reasons: refusal.reasons, meters })
}

export function replyFor(call: Call, replayed: boolean): Reply {
  const { state, response } = call
  if (state === 'pending') return { kind: 'pending', call, replayed }
  if (state === 'committed' || state === 'reversed') {
    return { kind: 'answer', call, answer: response ?? answerInLieu(call), replayed }
  }
  if (state !== 'released' && response !== undefined)
    return { kind: 'answer', call, answer: response, replayed }
  return refused(refusalOf(call), call, replayed)
}
