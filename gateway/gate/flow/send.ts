// Sends the effect of a call that this gateway has just released, and settles it.

import { PassThrough, pipeline, type Readable } from 'node:stream'
import { isSuccess } from '../../model/answer.ts'
import type { Call } from '../../model/call.ts'
import type { CallTrace } from '../../telemetry/observer.ts'
import type { Attempt, Progress, Respondent } from '../../upstream/upstream.ts'
import type { Reply } from '../api.ts'
import type { Written } from '../calls/stored.ts'
import type { Context } from '../context.ts'
import type { Share } from '../in-flight.ts'
import { stateAfter } from '../lifecycle/settlement.ts'
import type { Launch } from '../outbound/launch.ts'
import type { SlotHolder } from '../outbound/slot-holder.ts'
import { withAnswer, withoutAnswer } from '../payloads/answers.ts'
import { replyFor } from './reply.ts'
import { settle } from './settle.ts'

export interface Sending {
  readonly slot: SlotHolder
  /** For a stream, it is ended here. */
  readonly trace: CallTrace
  readonly stream?: boolean | undefined
  readonly onProgress?: ((progress: Progress) => void) | undefined
  readonly respondent?: Respondent | undefined
  readonly share?: Share | undefined
  /** The latest time to start sending, if that is before the call's deadline. */
  readonly startBy?: number | undefined
}

/** So that a caller who has read a stream to its end sees its real cost. */
function endingAfter(body: Readable, settled: Promise<unknown>): Readable {
  const held = new PassThrough({ flush: (done) => void settled.then(() => done()) })
  pipeline(body, held, () => {})
  return held
}

async function storedReply(context: Context, call: Call): Promise<Reply> {
  return replyFor(context, await withAnswer(context, call, 'caller').catch(() => withoutAnswer(call)), false)
}

function replyAfter(
  context: Context,
  { tool }: Launch,
  attempt: Attempt,
  call: Call,
): Reply | Promise<Reply> {
  // A caller takes a refusal for proof that nothing happened, but this call may yet be resent.
  if (call.state === 'in_doubt' && stateAfter(tool.spec, attempt) === 'failed')
    return storedReply(context, call)
  // A resend or an operator may have committed the call while this try was failing.
  const isOvertaken = call.state === 'committed' || call.state === 'reversed' || call.state === 'released'
  if (attempt.kind !== 'answered' || (isOvertaken && !isSuccess(attempt.answer)))
    return storedReply(context, call)
  return { kind: 'answer', call, answer: attempt.answer, replayed: false }
}

export async function send(
  context: Context,
  released: Written,
  launch: Launch,
  { slot, trace, stream = false, onProgress, respondent, share, startBy }: Sending,
): Promise<Reply> {
  const { call, clockBound } = released
  const deadline = Math.min(call.due, startBy ?? call.due)
  const mayStart = (): boolean => context.runtime.monotonic() + clockBound < deadline
  if (launch.tool.spec.performed && mayStart()) return { kind: 'go_ahead', call }
  const finish = (attempt: Attempt): Promise<Call> => {
    slot.leave()
    share?.answered(attempt.kind === 'answered' ? attempt.answer.body.length : 0)
    trace.enter('settle')
    return settle(context, released, launch, attempt)
  }

  trace.enter('upstream')
  const outcome = await launch.send({
    authorization: slot.authorization,
    traceparent: trace.traceparent(),
    mayStart,
    stream,
    onProgress,
    respondent,
    room: share,
  })
  if (outcome.kind !== 'streaming') {
    await context.runtime.endOfTurn()
    return replyAfter(context, launch, outcome, await finish(outcome))
  }

  share?.retain()
  const settled = outcome.done.then(finish).then((ended) => {
    share?.release()
    trace.end(ended, ended.refusal?.code)
  })
  const body = endingAfter(outcome.body, context.activity.during(settled))
  return { kind: 'stream', call, status: outcome.status, headers: outcome.headers, body }
}
