// Calls that their caller performs: it comes back for one that was approved, and says what came of each.

import { writeJson } from '../../arguments/json.ts'
import type { Bundle } from '../../bundle/bundle.ts'
import type { Answer } from '../../model/answer.ts'
import { BY_CALLER } from '../../model/bundle-source.ts'
import { type Call, isApproved } from '../../model/call.ts'
import type { Args } from '../../model/json.ts'
import type { Caller } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import { ABSENT } from '../../model/step.ts'
import type { Draft } from '../../state/draft.ts'
import { asAgent } from '../actors.ts'
import type { CallersWord, Reply } from '../api.ts'
import {
  commit,
  endingOf,
  endPending,
  evidenceWithoutResult,
  intoDoubt,
  transition,
} from '../calls/outcomes.ts'
import { callOrRefusal, changeCall, isIn, noSuchCall, type Stored, wrongState } from '../calls/stored.ts'
import type { Context } from '../context.ts'
import { refused, replyFor, withPayloadsIn } from '../flow/reply.ts'
import { Revalidation } from '../flow/revalidate.ts'
import { storedArgs } from '../judge/recorded.ts'
import { mayNotPerform, type Standing } from '../judge/standing.ts'
import { endedWithoutEffect } from '../lifecycle/transitions.ts'
import { type KeptAnswer, keepAnswer } from '../payloads/answers.ts'
import { readArgs } from '../payloads/arguments.ts'
import { reveal } from '../payloads/revealing.ts'
import { SHUTTING_DOWN } from '../refusal-for.ts'
import { apply, type Plan, refuse, SKIP } from '../transact.ts'
import { findOwn } from './own-calls.ts'

const STATUS_OF = { committed: 200, failed: 422, unknown: 500 } as const
const THREW = { cause: 'its caller does not know how it ended' }
/** Causes of a failure that was concluded without the caller's word. */
const PRESUMED: readonly (string | undefined)[] = ['resolved', 'deadline']

function notPerformed({ id }: Call, verb: string): Refusal {
  return new Refusal(
    'wrong_state',
    `The call ${id} is not one that its caller performs, so its caller cannot ${verb} it.`,
  )
}

export async function releaseOwnCall(context: Context, caller: Caller, id: string): Promise<Reply> {
  const found = context.closing.aborted ? SHUTTING_DOWN : await findOwn(context, caller, id)
  if (found instanceof Refusal) return refused(found)
  const revalidation = new Revalidation(context)

  function collect(stored: Stored, draft: Draft, bundle: Bundle, { principal }: Standing): Plan<Call> {
    const { call } = stored
    const tool = bundle.tool(call.tool)
    if (tool !== undefined && tool.spec.performed === undefined) return refuse(notPerformed(call, 'release'))
    if (!isIn(stored, 'pending')) return refuse(wrongState(stored, 'pending', 'released'))
    if (!isApproved(call))
      return refuse(new Refusal('wrong_state', `The call ${id} still waits for approval.`))
    const lack = mayNotPerform(principal)
    if (lack !== undefined) return refuse(lack)
    if (draft.hasPassed(call.due)) return apply(endPending(context, draft, stored, 'expired', {}))
    return revalidation.decide(stored, call, draft, bundle, {})
  }

  const outcome = await context.activity.during(revalidation.run(asAgent(context, caller), found, collect))
  const { call } = outcome
  if (outcome.kind === 'refused') return refused(outcome.refusal, call)
  return withPayloadsIn(
    context,
    call.state === 'released' ? { kind: 'go_ahead', call } : replyFor(context, call, false),
    undefined,
  )
}

/** The caller's word, in the form of an upstream's. */
function answerOf({ outcome, result }: CallersWord): Answer {
  const status = STATUS_OF[outcome]
  if (result === undefined) return { status, headers: {}, body: Buffer.alloc(0) }
  return { status, headers: { 'content-type': 'application/json' }, body: Buffer.from(writeJson(result)) }
}

function settled(
  context: Context,
  stored: Stored,
  settlement: CallersWord,
  args: Args | Refusal,
  draft: Draft,
  bundle: Bundle,
): Plan<Call> {
  const { call } = stored
  const { state } = call
  const { outcome, result } = settlement
  const evidence = evidenceWithoutResult(bundle, call, draft)

  /** None if it might quote a redacted value that can no longer be looked for. */
  function kept(): KeptAnswer | undefined {
    if (evidence === undefined || args instanceof Refusal) return undefined
    const { tool, principal } = evidence
    const revealed = reveal(context, tool, call, principal, args)
    if (revealed instanceof Refusal) return undefined
    return keepAnswer(context, draft, call, answerOf(settlement), { tool, redaction: revealed.redaction })
  }

  const isOpen = state === 'released' || state === 'in_doubt'
  if (outcome === 'committed') {
    if (state === 'committed' || state === 'reversed') return SKIP
    if (isOpen || PRESUMED.includes(call.history.at(-1)?.cause)) {
      const remarks = { cause: state === 'released' ? undefined : 'late_answer' }
      return apply(
        commit(context, draft, stored, evidence && { ...evidence, result: () => result }, remarks, kept()),
      )
    }
  } else if (outcome === 'unknown' && !evidence?.tool.spec.safe) {
    return state === 'released' ? apply(intoDoubt(context, draft, stored, THREW)) : SKIP
  } else if (isOpen) {
    const ending = endingOf(context, draft, { cause: 'its caller said so' }, { answer: kept() })
    return apply(transition(context, draft, stored, endedWithoutEffect(call, 'failed', ending)))
  } else if (state === 'failed') return SKIP
  return refuse(
    new Refusal('wrong_state', `The call ${call.id} is ${state}, so it cannot be settled as ${outcome}.`),
  )
}

/** Saying the same again changes nothing. A freeze does not stand in the way, since the effect has left. */
export async function settleOwnCall(
  context: Context,
  caller: Caller,
  id: string,
  settlement: CallersWord,
): Promise<Call | Refusal> {
  const found = await findOwn(context, caller, id)
  if (found instanceof Refusal) return found
  const args = found.call.abridged?.redacted
    ? await readArgs(context, found.call)
    : storedArgs(found.call.args)
  const outcome = await changeCall(
    context,
    asAgent(context, caller),
    found,
    (stored, draft, bundle, { principal }) => {
      const { call } = stored
      if (stored.version === ABSENT) return refuse(noSuchCall())
      if (call.state === 'pending') return refuse(wrongState(stored, 'released', 'settled'))
      // The call's own mark counts, and not the tool's: a reload must not let an agent fail what an upstream was sent.
      if (call.destination !== BY_CALLER) return refuse(notPerformed(call, 'settle'))
      const lack = mayNotPerform(principal)
      return lack === undefined ? settled(context, stored, settlement, args, draft, bundle) : refuse(lack)
    },
  )
  return callOrRefusal(outcome)
}
