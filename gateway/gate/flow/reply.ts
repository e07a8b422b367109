// What a caller is told about a call.

import type { Answer } from '../../model/answer.ts'
import { named } from '../../model/bundle-source.ts'
import { type Call, type CallEvent, type CallState, type Charge, callPath } from '../../model/call.ts'
import { showNumber } from '../../model/money.ts'
import { type MeterView, Refusal } from '../../model/refusal.ts'
import { calendarSpan } from '../../model/windows.ts'
import type { LocalSettings, Reply } from '../api.ts'
import type { Context } from '../context.ts'
import type { Share } from '../in-flight.ts'
import { subBudgetName } from '../judge/metering.ts'
import { denominated, meterViews } from '../meter-views.ts'
import { answerBytesOf, withAnswer } from '../payloads/answers.ts'
import { withPayloads } from '../payloads/showing.ts'

const ENDED_WITHOUT_ANSWER: Partial<Record<CallState, string>> = {
  rejected: 'was rejected by an approver',
  expired: 'expired before it was approved',
  cancelled: 'was cancelled',
  failed: 'was found to have had no effect',
}

const IN_FLIGHT_RETRY_MS = 1000
const FOR_EVER = Number.POSITIVE_INFINITY

export function refused(refusal: Refusal, call?: Call, replayed = false): Reply {
  return { kind: 'refused', call, refusal, replayed }
}

/** For a call that was found to have happened, although its answer was lost. */
function answerInLieu({ id, state }: Call): Answer {
  const message = "The call took effect, but the upstream's answer was lost."
  const body = Buffer.from(JSON.stringify({ call: id, state, message }))
  return { status: 200, headers: { 'content-type': 'application/json', 'holdgate-answer': 'lost' }, body }
}

function refusalOf(call: Call, settings: LocalSettings): Refusal {
  const { id, state, refusal, rules } = call
  if (state === 'released') {
    return new Refusal(
      'in_progress',
      `The call ${id} is still running. Ask again, or follow it at ${callPath(id, settings)}.`,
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

/** The call's state still reaches the caller, so that it does not try again. */
function withoutBody(answer: Answer): Answer {
  return { ...answer, headers: { 'holdgate-answer': 'dropped' } }
}

export function replyFor({ settings }: Context, call: Call, replayed: boolean): Reply {
  const { state } = call
  const response = call.response && call.responseOmitted ? withoutBody(call.response) : call.response
  if (state === 'pending') return { kind: 'pending', call, replayed }
  if (state === 'committed' || state === 'reversed') {
    return { kind: 'answer', call, answer: response ?? answerInLieu(call), replayed }
  }
  if (state !== 'released' && response !== undefined)
    return { kind: 'answer', call, answer: response, replayed }
  return refused(refusalOf(call, settings()), call, replayed)
}

/** A reply that was made from a call's record gets what the record only points to. */
export async function withPayloadsIn(
  context: Context,
  reply: Reply,
  share: Share | undefined,
): Promise<Reply> {
  if (reply.kind === 'pending' || reply.kind === 'go_ahead')
    return { ...reply, call: await withPayloads(context, reply.call, 'caller').catch(() => reply.call) }
  if (reply.kind !== 'answer' || !reply.replayed) return reply
  const overload = share?.take(answerBytesOf(reply.call))
  return overload
    ? refused(overload)
    : replyFor(context, await withAnswer(context, reply.call, 'caller'), true)
}

async function untilItFits(
  { store, doubts, bundles }: Context,
  { caller: { tenant }, tool }: Call,
  { window, counter, meter }: Charge,
  { after, held, limit = FOR_EVER, charge: cost }: MeterView,
  at: number,
): Promise<number> {
  if (after <= limit) return 0
  if (cost > limit) return FOR_EVER
  if (window.kind === 'in_flight') return IN_FLIGHT_RETRY_MS
  const shard = store.shardOf(tenant)
  // Where a hold is only an upper bound, running calls give most of theirs back as they end.
  const isUpperBound = bundles.current.tool(tool)?.spec.charges[meter]?.settle !== undefined
  if (isUpperBound && after - held <= limit && after - held + (await doubts.heldOn(shard, counter)) <= limit)
    return IN_FLIGHT_RETRY_MS
  if (window.kind === 'total' || window.kind === 'until') return FOR_EVER
  // What is held in doubt outlasts every window.
  if (held + cost > limit && (await doubts.heldOn(shard, counter)) + cost > limit) return FOR_EVER
  if (window.kind === 'calendar') return calendarSpan(at, window.unit, window.timezone).until - at

  // The refusal stands even if this read fails.
  const read = await store.read(shard, [], [counter]).catch(() => undefined)
  let excess = after - limit
  for (const [leavesAt, amount] of read?.counters[0]?.bookings ?? []) {
    excess -= amount
    if (excess <= 0) return leavesAt - at
  }
  return window.ms
}

async function retryAfterMs(
  context: Context,
  call: Call,
  views: Readonly<Record<string, MeterView>>,
  at: number,
): Promise<number | undefined> {
  let longest = 0
  for (const charge of call.charges) {
    const view = named(
      views,
      charge.token === undefined ? charge.meter : subBudgetName(charge.meter, charge.token),
    )
    if (view !== undefined) longest = Math.max(longest, await untilItFits(context, call, charge, view, at))
  }
  return longest === FOR_EVER ? undefined : longest
}

/** Only for money, whose whole numbers mean little to people. */
function shortfallOf([name, view]: [string, MeterView]): string[] {
  const { money, used, charge, after, limit = FOR_EVER } = view
  if (money === undefined || charge === 0 || after <= limit) return []
  const [left, most, needed] = [Math.max(0, limit - used), limit, charge].map((amount) =>
    showNumber(amount, view),
  )
  return [`${name} has ${left} left of ${most}, and this call needs ${needed}.`]
}

/** A fresh denial, with the ledger's true readings and how long to wait. */
export async function denialOf(
  context: Context,
  call: Call,
  { code, message, details }: Refusal,
): Promise<Refusal> {
  const decision = call.history.at(-1) as CallEvent
  const meters = denominated(meterViews(decision), context.bundles.current.source)
  const views = Object.entries(meters)
  return new Refusal(code, [message, ...views.flatMap(shortfallOf)].join(' '), {
    rules: call.rules,
    reasons: details.reasons,
    meters: views.length > 0 ? meters : undefined,
    retryAfterMs:
      code === 'limit_exceeded' ? await retryAfterMs(context, call, meters, decision.at) : undefined,
  })
}
