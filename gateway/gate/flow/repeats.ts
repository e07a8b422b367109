// Finds the call that a request repeats. The arrival step expects the request's claims to be free, so a new
// call costs no lookup, and a repeat learns of the earlier call from the conflict.

import { canonicalJson } from '../../arguments/json.ts'
import type { Bundle } from '../../bundle/bundle.ts'
import type { Call } from '../../model/call.ts'
import type { Args } from '../../model/json.ts'
import { pendingCountKey } from '../../model/keys.ts'
import { type Caller, owns } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import type { Secrets } from '../../model/sealing.ts'
import { ABSENT } from '../../model/step.ts'
import { presentName } from '../../model/tool-names.ts'
import { type Draft, USED } from '../../state/draft.ts'
import type { CallRequest, Reply } from '../api.ts'
import { readCalls } from '../calls/stored.ts'
import type { Context } from '../context.ts'
import { type Judgement, outcomeOf, type RuleInput } from '../judge/judge.ts'
import { storedArgs } from '../judge/recorded.ts'
import type { Verdict } from '../judge/verdict.ts'
import { isClaimOf, keyClaim, toolClaims } from '../lifecycle/claims.ts'
import { forwardedHeaders, upstreamOf } from '../outbound/launch.ts'
import { fingerprintsOf, spellingsOf } from '../payloads/fingerprints.ts'
import type { Conflict } from '../transact.ts'
import { refused, replyFor } from './reply.ts'

const NONE: readonly never[] = []

function conflictOver(claim: string): Refusal {
  const message = isClaimOf('i', claim)
    ? 'This idempotency key was used for another call. Use a new key for a new call.'
    : 'This tool makes one call for each value, and this value was used with other arguments or by another agent.'
  return new Refusal('idempotency_conflict', message)
}

/** A digest that was keyed with another secret differs too, and a new key would then repeat the effect. */
function perhapsRepeated({ id }: Call): Refusal {
  const message = `This key or value belongs to the call ${id}, which had other arguments, or was made under a "secret" that this gateway lacks. Look at that call before you make a new one.`
  return new Refusal('idempotency_conflict', message)
}

function isSameRequest({ fingerprint, args: stored }: Call, args: Args, secrets: Secrets): boolean {
  if (fingerprint !== undefined) {
    return [undefined, secrets].some((keys) => fingerprintsOf(args, keys).includes(fingerprint))
  }
  return stored === args.text || canonicalJson(storedArgs(stored).value) === canonicalJson(args.value)
}

function claimsOfTool(
  context: Context,
  request: CallRequest,
  caller: Caller,
  input: RuleInput,
  verdict: Verdict,
  draft: Draft,
): readonly string[] | Refusal {
  const { tool } = input
  const upstream = tool.mayWaitForApproval ? upstreamOf(context, tool) : undefined
  const forwarded = upstream instanceof Refusal ? undefined : upstream && forwardedHeaders(upstream, request)
  return toolClaims(input, caller, forwarded, () => {
    // Digesting the arguments is needless if there is no pending call to join or to become. It is always safe, so
    // only "none" is guarded.
    const pending = draft.counter(pendingCountKey(caller.tenant, caller.agent))
    const hasNoTwin =
      outcomeOf(verdict) !== 'pending' &&
      draft.reading(pending).held === 0 &&
      draft.isAtMost(pending, USED, 0)
    return hasNoTwin ? NONE : spellingsOf(tool, request.args, context.settings().secrets)
  })
}

export class EarlierCall {
  #claims: readonly string[] = []
  /** Versions of claims whose calls are gone. They may be overwritten. */
  readonly #dangling = new Map<string, string>()
  #mayJoin = true
  #found: { readonly claim: string; readonly call: Call } | undefined

  /** Returns the claims that a new call would take. */
  expectNone(
    context: Context,
    request: CallRequest,
    caller: Caller,
    { verdict, input }: Judgement,
    draft: Draft,
  ): readonly string[] | Refusal {
    const { idempotencyKey } = request
    const ofTool = input === undefined ? NONE : claimsOfTool(context, request, caller, input, verdict, draft)
    const usable = ofTool instanceof Refusal ? NONE : ofTool
    const wanted = idempotencyKey === undefined ? usable : [keyClaim(caller, idempotencyKey), ...usable]
    this.#claims = this.#mayJoin ? wanted : wanted.filter((claim) => !isClaimOf('j', claim))
    for (const claim of this.#claims) draft.expect(claim, this.#dangling.get(claim) ?? ABSENT)
    return ofTool instanceof Refusal && verdict.refusal === undefined ? ofTool : this.#claims
  }

  /** Keeps the claims that the new call has taken over from expiring with their old calls. */
  takeOver(draft: Draft, { claims = [] }: Call): void {
    for (const claim of claims) if (this.#dangling.has(claim)) draft.index('expiring', claim, null)
  }

  /** Whether the conflict shows an earlier call. */
  async findIn(context: Context, shard: number, request: CallRequest, conflict: Conflict): Promise<boolean> {
    const changed = new Map(conflict.changed)
    for (const claim of this.#claims.filter((key) => changed.has(key))) {
      const record = changed.get(claim)
      if (record === undefined) this.#dangling.delete(claim)
      // A key says that this is a call of its own, however like another it looks.
      else if (isClaimOf('j', claim) && request.idempotencyKey !== undefined) this.#mayJoin = false
      else {
        const call = (await readCalls(context, shard, [record.value]))[0]?.call
        if (call?.claims?.includes(claim)) {
          this.#found = { claim, call }
          return true
        }
        this.#dangling.set(claim, record.version)
      }
    }
    return false
  }

  /** Undefined unless an earlier call has been found. */
  replyTo(context: Context, bundle: Bundle, caller: Caller, request: CallRequest): Reply | undefined {
    if (this.#found === undefined) return undefined
    const { claim, call } = this.#found
    const isOwn = owns(caller, call.caller) && presentName(bundle.source, call.tool) === request.tool
    if (isOwn && isSameRequest(call, request.args, context.settings().secrets))
      return replyFor(context, call, true)
    return refused(
      isOwn && bundle.tool(request.tool)?.redactions.length ? perhapsRepeated(call) : conflictOver(claim),
    )
  }
}
