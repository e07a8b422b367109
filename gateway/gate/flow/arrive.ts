// A new call: decide, revalidate and reserve in one step, then send it.

import type { Bundle } from '../../bundle/bundle.ts'
import type { Tool } from '../../bundle/tool.ts'
import { LedgerUnavailable } from '../../ledger/ledger.ts'
import { type Call, callPath } from '../../model/call.ts'
import { CALL_ID_RANDOM_DIGITS, callId, pendingCountKey } from '../../model/keys.ts'
import type { Caller } from '../../model/principal.ts'
import { Refusal, type RefusalCode } from '../../model/refusal.ts'
import { ABSENT } from '../../model/step.ts'
import { toolNamed } from '../../model/tool-names.ts'
import { type Draft, USED } from '../../state/draft.ts'
import { type CallTrace, UnrecordedTrace } from '../../telemetry/observer.ts'
import { asAgent } from '../actors.ts'
import type { CallRequest, Reply } from '../api.ts'
import { transition } from '../calls/outcomes.ts'
import { written } from '../calls/stored.ts'
import type { Context } from '../context.ts'
import { admitted } from '../judge/admit.ts'
import { type Case, type Judgement, judgeAs, outcomeOf, type RuleInput } from '../judge/judge.ts'
import { judgedOf } from '../judge/recorded.ts'
import type { Standing } from '../judge/standing.ts'
import { deniedBy } from '../judge/verdict.ts'
import { mayBeResent } from '../lifecycle/settlement.ts'
import { arrived } from '../lifecycle/transitions.ts'
import { forwardedHeaders, type Launch, prepareLaunch, upstreamOf } from '../outbound/launch.ts'
import { Lookups } from '../outbound/look-up.ts'
import { SlotHolder } from '../outbound/slot-holder.ts'
import {
  abridge,
  abridgeUnchecked,
  type KeptArgs,
  readsArgsAgain,
  withArgsStored,
} from '../payloads/arguments.ts'
import { refusalFor, SHUTTING_DOWN } from '../refusal-for.ts'
import type { Actor, Conflict, Outcome, Plan, Transaction } from '../transact.ts'
import { apply, refuse, SKIP, transact } from '../transact.ts'
import { awaitVotes, waitMsFor } from './await-votes.ts'
import { afterDecision } from './decide.ts'
import { EarlierCall } from './repeats.ts'
import { denialOf, refused, withPayloadsIn } from './reply.ts'
import { send } from './send.ts'
import { abandon } from './settle.ts'

/** A request that is refused for one of these never becomes a call. */
const MALFORMED: ReadonlySet<RefusalCode> = new Set(['invalid_arguments', 'not_found'])
const HUNG_UP = new Refusal('overloaded', 'The caller hung up while the call waited, so nothing was sent.')
const NOT_HERE = new Refusal('not_found', 'This tool is performed by its caller, who must ask at /v1/tools.')
const NO_QUESTIONS = {}
const NONE: readonly never[] = []

type Decision =
  | { readonly kind: 'denied'; readonly call: Call; readonly refusal: Refusal }
  | { readonly kind: 'pending' | 'released'; readonly call: Call; readonly launch: Launch }

/** Never rejects. */
export async function arrive(context: Context, request: CallRequest): Promise<Reply> {
  const { bundles, observer, activity, closing, log } = context
  if (closing.aborted) return refused(SHUTTING_DOWN)
  const { traceparent, share } = request
  const tool = toolNamed(bundles.current.source, request.tool)
  const trace = tool ? observer.startCall(tool.name, traceparent) : new UnrecordedTrace(traceparent)
  const arrival = new Arrival(context, request, trace)
  let reply: Reply
  activity.begin()
  share?.retain()
  try {
    reply = await arrival.conclude(await transact(context, arrival))
    if (reply.call?.payloads !== undefined) reply = await withPayloadsIn(context, reply, share)
  } catch (error) {
    const refusal = refusalFor(error)
    if (error instanceof LedgerUnavailable) observer.ledgerFailed()
    if (refusal.code === 'internal_error') log.error({ err: error, trace: trace.traceId }, 'A call failed')
    reply = arrival.reply?.kind === 'refused' ? arrival.reply : refused(refusal)
  }
  share?.release()
  activity.end()
  // A stream keeps its slot and its trace until it ends.
  if (reply.kind === 'stream') return reply
  arrival.slot.leave()
  trace.end(reply.call, reply.kind === 'refused' ? reply.refusal.code : undefined)
  const waitMs = waitMsFor(context, request, reply)
  return waitMs > 0 ? awaitVotes(context, request, reply, waitMs) : reply
}

class Arrival implements Transaction<Standing, Decision> {
  readonly shard: number
  readonly actor: Actor<Standing>
  readonly slot = new SlotHolder()
  /** Set when the caller's reply is known without an applied step. */
  reply: Reply | undefined
  readonly #context: Context
  readonly #asked: CallRequest
  /** As the latest plan's bundle admitted it. */
  #request: CallRequest
  readonly #trace: CallTrace
  readonly #id: string
  readonly #earlier = new EarlierCall()
  readonly #lookups = new Lookups()
  /** Whether a denial gets its own record. Asked of the quota at most once. */
  #isDenialRecorded: boolean | undefined

  constructor(context: Context, request: CallRequest, trace: CallTrace) {
    this.shard = context.store.shardOf(request.caller.tenant)
    this.actor = asAgent(context, request.caller)
    this.#context = context
    this.#asked = request
    this.#request = request
    this.#trace = trace
    this.#id = callId(context.store.now(0), context.runtime.hex(CALL_ID_RANDOM_DIGITS))
  }

  plan(draft: Draft, bundle: Bundle, standing: Standing): Plan<Decision> {
    const request = admitted(bundle, this.#asked)
    this.#request = request
    this.reply = undefined
    if (!request.performs && bundle.tool(request.tool)?.spec.performed) return refuse(NOT_HERE)
    this.reply = request.hasHungUp?.()
      ? refused(HUNG_UP)
      : this.#earlier.replyTo(this.#context, bundle, standing.caller, request)
    if (this.reply !== undefined) return SKIP
    this.#trace.enter('decide')
    const plan = this.#decide(draft, bundle, standing)
    if (plan.kind !== 'wait') this.#trace.enter('ledger')
    return plan
  }

  onConflict(conflict: Conflict): Promise<boolean> {
    return this.#earlier.findIn(this.#context, this.shard, this.#request, conflict)
  }

  /** Nothing is sent, since the hold is not confirmed. */
  onLost(decision: Decision): void {
    if (decision.kind === 'denied') return
    const { call, launch } = decision
    abandon(this.#context, { shard: this.shard, call, version: ABSENT }, call)
    if (decision.kind !== 'released' || !mayBeResent(launch.tool)) return
    const message = `The ledger did not answer. Nothing was sent, but the call ${call.id} may yet be sent by reconciliation. Ask again with the same idempotency key, or follow it at ${callPath(call.id, this.#context.settings())}.`
    this.reply = refused(new Refusal('outcome_unknown', message), { ...call, state: 'in_doubt' })
  }

  conclude(outcome: Outcome<Decision>): Reply | Promise<Reply> {
    if (outcome.kind === 'skipped') return this.reply as Reply
    if (outcome.kind === 'refused') return refused(outcome.refusal)
    const context = this.#context
    const decision = outcome.value
    const stored = written(this.shard, decision.call, outcome)
    const { call } = stored
    context.observer.transitioned(call)
    switch (decision.kind) {
      case 'denied':
        if (!this.#isDenialRecorded) context.denials.countUnrecorded(call.caller)
        return denialOf(context, call, decision.refusal).then((denial) => refused(denial, call))
      case 'pending':
        return { kind: 'pending', call, replayed: false }
      case 'released': {
        const { stream, onProgress, respondent, share } = this.#request
        return send(context, stored, decision.launch, {
          slot: this.slot,
          trace: this.#trace,
          stream,
          onProgress,
          respondent,
          share,
        })
      }
    }
  }

  #decide(draft: Draft, bundle: Bundle, standing: Standing): Plan<Decision> {
    const context = this.#context
    const { caller } = standing
    const { tool: name, args } = this.#request
    const subject: Case = { caller, tool: name, args: args.value, stage: 'arrival', holds: NONE, votes: NONE }
    const origin = { header: this.#request.header, trace: this.#trace.traceId }
    const lookup = this.#lookups.before(context, bundle, subject, draft, origin)
    if (lookup !== undefined) {
      this.slot.leave()
      return lookup
    }
    const judgement = this.#withinPendingCap(judgeAs(standing, bundle, subject, draft), caller, draft)
    context.observer.decided()
    const { verdict, input } = judgement
    const { refusal } = verdict

    const claims = this.#earlier.expectNone(context, this.#request, caller, judgement, draft)
    if (claims instanceof Refusal) return refuse(claims)
    if (refusal !== undefined && MALFORMED.has(refusal.code)) return refuse(refusal)
    const tool = input?.tool ?? (bundle.tool(name) as Tool)
    const kept = input === undefined ? abridgeUnchecked(tool, args) : abridge(tool, args, tool.redactions)
    let fresh = arrived(this.#id, caller, name, kept.args, this.#trace.traceId, claims)
    const record = (call: Call): void => {
      transition(
        context,
        draft,
        undefined,
        call,
        judgedOf(bundle, subject, kept, judgement, draft, call.payloads),
      )
      this.#earlier.takeOver(draft, call)
    }

    if (refusal !== undefined) {
      this.slot.leave()
      const isRecorded = this.#recordsDenial(caller, tool, kept, draft)
      if (isRecorded)
        fresh = withArgsStored(context, draft, { ...fresh, claims: undefined }, tool, args, kept, false)
      const call = afterDecision(context, bundle, fresh, judgement, draft, undefined)
      if (isRecorded) record(call)
      return apply({ kind: 'denied', call, refusal })
    }

    const upstream = upstreamOf(context, tool)
    if (upstream instanceof Refusal) return refuse(upstream)
    const forwarded = forwardedHeaders(upstream, this.#request)
    const modes = this.#request.respondent?.modes ?? NO_QUESTIONS
    // Also for a pending call: nobody should be asked to approve what cannot be sent.
    const launch = prepareLaunch(context, upstream, input as RuleInput, fresh, args, forwarded, modes)
    if (launch instanceof Refusal) return refuse(launch)
    const kind = verdict.awaiting.length === 0 ? 'released' : 'pending'
    if (kind === 'pending') this.slot.leave()
    const obstacle = kind === 'released' ? this.slot.take(launch) : undefined
    if (obstacle !== undefined) return obstacle
    if (forwarded && (kind === 'pending' || tool.spec.reconcile)) fresh = { ...fresh, forwarded }
    fresh = withArgsStored(
      context,
      draft,
      fresh,
      tool,
      args,
      kept,
      kind === 'pending' || readsArgsAgain(tool, kept),
    )

    draft.expect(this.#id, ABSENT)
    const call = afterDecision(context, bundle, fresh, judgement, draft, launch)
    record(call)
    return apply({ kind, call, launch })
  }

  #withinPendingCap(judgement: Judgement, { tenant, agent }: Caller, draft: Draft): Judgement {
    const { verdict } = judgement
    if (outcomeOf(verdict) !== 'pending') return judgement
    const cap = this.#context.settings().limits.pendingPerAgent
    if (draft.isAtMost(draft.counter(pendingCountKey(tenant, agent)), USED, cap - 1)) return judgement
    const message = `This call needs approval, and the agent already has as many pending calls as it may (${cap}).`
    const refusal = new Refusal('too_many_pending', message, { rules: verdict.rules })
    return { ...judgement, verdict: deniedBy(refusal, verdict.shadow) }
  }

  #recordsDenial(caller: Caller, { spec }: Tool, { args, all = '' }: KeptArgs, { now }: Draft): boolean {
    const { denials, settings } = this.#context
    const bytes = Buffer.byteLength(args) + (spec.keep === 'judged' ? 0 : Buffer.byteLength(all))
    this.#isDenialRecorded ??= denials.admits(caller, bytes, settings().limits, now)
    return this.#isDenialRecorded
  }
}
