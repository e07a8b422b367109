import type { Answer } from './answer.ts'
import type { JsonObject } from './json.ts'
import type { Abridgement } from './payload.ts'
import type { Caller } from './principal.ts'
import type { RefusalCode } from './refusal.ts'
import type { Reading } from './step.ts'
import type { Window } from './windows.ts'

export const CALL_STATES = [
  'denied',
  'pending',
  'rejected',
  'expired',
  'cancelled',
  'released',
  'committed',
  'failed',
  'in_doubt',
  'reversed',
] as const

export type CallState = (typeof CALL_STATES)[number]
export type OpenState = 'pending' | 'released' | 'in_doubt'

export function isOpen(state: CallState): state is OpenState {
  return state === 'pending' || state === 'released' || state === 'in_doubt'
}

/** Where an agent follows a call: under the path of `public_url`, at which a proxy may have mounted the gateway. */
export function callPath(id: string, { publicUrl }: { readonly publicUrl?: string | undefined }): string {
  const mount = publicUrl === undefined ? '' : new URL(publicUrl).pathname.replace(/\/+$/, '')
  return `${mount}/v1/calls/${id}`
}

/** The one index of the ledger that lists a call in this state. */
export function indexOf(state: CallState): OpenState | 'ended' {
  return isOpen(state) ? state : 'ended'
}

/** A token's sub-budget is one count that lasts as long as the token's record. */
export type ChargeWindow = Window | { readonly kind: 'until'; readonly at: number }

/** All that settling needs, so that a call can end after its meter has left the bundle. */
export interface Charge {
  readonly meter: string
  readonly key: readonly string[]
  /** The one that rules read for it. */
  readonly counter: string
  readonly amount: number
  readonly window: ChargeWindow
  /** Booked at release, with no hold. */
  readonly attempt: boolean
  /** On a `distinct` meter: a digest of the value. */
  readonly member?: string | undefined
  /** The token whose sub-budget this is. */
  readonly token?: string | undefined
  /** The real cost, once the call has committed. */
  readonly booked?: number | undefined
}

/** An approval rule that stands in a pending call's way. */
export interface Awaited {
  readonly rule: string
  readonly digest: string
  readonly approval: string
  readonly quorum: number
  readonly reason?: string | undefined
}

export interface Vote {
  readonly operator: string
  /** The digest of the rule's text. */
  readonly digest: string
  /** The `fingerprint` of the operator's proof, so that replacing a stolen key voids its votes. */
  readonly key?: string | undefined
}

/** A meter in a decision. Its reading is `readings[counter]` of the same event, less `own`. */
export interface JudgedMeter {
  readonly name: string
  readonly key: readonly string[]
  readonly counter: number
  readonly charge: number
  readonly limit?: number | undefined
  /** What the call itself already held there. */
  readonly own: number
}

/** One step in a call's life. The ledger supplies `at`, `seq` and `readings`. */
export interface CallEvent {
  readonly state: CallState
  readonly at: number
  readonly seq: number
  readonly readings: readonly Reading[]
  /** Set when the step was a decision. */
  readonly meters?: readonly JudgedMeter[] | undefined
  /** Why, where the state alone does not say: `voted`, `deadline`, `probe`, an upstream's error. */
  readonly cause?: string | undefined
  /** The operator who did it. */
  readonly by?: string | undefined
  readonly note?: string | undefined
}

export interface StoredRefusal {
  readonly code: RefusalCode
  readonly message: string
  readonly reasons?: Readonly<Record<string, string>> | undefined
}

export interface Call {
  readonly id: string
  readonly caller: Caller
  readonly tool: string
  /** Compact JSON, with every number's digits intact. */
  readonly args: string
  readonly abridged?: Abridgement | undefined
  /** Keys of its payloads. */
  readonly payloads?: readonly string[] | undefined
  /** A digest of the request, where `args` are not enough to tell a repeat from another call. */
  readonly fingerprint?: string | undefined
  readonly trace: string
  readonly state: CallState
  /** From the latest decision: the rules that refused or held it back, or else the permits that matched. */
  readonly rules: readonly string[]
  readonly charges: readonly Charge[]
  readonly history: readonly CallEvent[]
  /** Pending: its expiry. Released: its deadline. In doubt: the next try at reconciling. Ended: its deletion. */
  readonly due: number
  /** The id of the latest step that made it pending or released. */
  readonly step: string
  /** As anyone may see it. A body that is large or private is omitted or redacted here, and may be in a payload. */
  readonly response?: Answer | undefined
  readonly responseOmitted?: boolean | undefined
  /** The gateway's own reason, when the call ended or is in doubt without an upstream's answer. */
  readonly refusal?: StoredRefusal | undefined
  /** Keys of the idempotency and join records that point at this call. */
  readonly claims?: readonly string[] | undefined
  /** Keys of the facts that it has invalidated. */
  readonly invalidated?: readonly string[] | undefined
  /** Rules that would have stopped it, but for shadow mode. */
  readonly shadow?: readonly string[] | undefined
  readonly awaiting?: readonly Awaited[] | undefined
  /** Every approval that it has waited for. */
  readonly approvals?: readonly string[] | undefined
  readonly votes?: readonly Vote[] | undefined
  /** Whether it keeps its capacity while pending. */
  readonly holding?: boolean | undefined
  /** Kept only while the call may yet be sent by another gateway. */
  readonly forwarded?: Readonly<Record<string, string>> | undefined
  readonly resends?: number | undefined
  /** A digest of where and as whom it was first sent, if its tool can be reconciled. Or else BY_CALLER. */
  readonly destination?: string | undefined
  /** What its latest decision worked out from bulky arguments. */
  readonly derived?: JsonObject | undefined
  /** In doubt only because the upstream is still working: the path at which to ask how it has ended. */
  readonly followUp?: string | undefined
  /** A hold was booked for want of the real cost. */
  readonly estimated?: true | undefined
}

/** A call before its first decision. It is never stored like this. */
export type NewCall = Omit<Call, 'state'> & { readonly state?: undefined }

export type NextCall = { -readonly [Field in keyof Required<Call>]: Call[Field] }

/**
 * A copy to change into the call's next form. Every copy has the same fields in the same order: a spread that
 * adds a field takes V8's slow path, which cost a tenth of a call's time.
 */
export function copyOf(call: Call | NewCall, state: CallState): NextCall {
  return {
    id: call.id,
    caller: call.caller,
    tool: call.tool,
    args: call.args,
    abridged: call.abridged,
    payloads: call.payloads,
    fingerprint: call.fingerprint,
    trace: call.trace,
    state,
    rules: call.rules,
    charges: call.charges,
    history: call.history,
    due: call.due,
    step: call.step,
    response: call.response,
    responseOmitted: call.responseOmitted,
    refusal: call.refusal,
    claims: call.claims,
    invalidated: call.invalidated,
    shadow: call.shadow,
    awaiting: call.awaiting,
    approvals: call.approvals,
    votes: call.votes,
    holding: call.holding,
    forwarded: call.forwarded,
    resends: call.resends,
    destination: call.destination,
    derived: call.derived,
    followUp: call.followUp,
    estimated: call.estimated,
  }
}

export function approvalsIn(awaiting: readonly Awaited[], earlier: readonly string[] = []): string[] {
  return [...new Set([...earlier, ...awaiting.map(({ approval }) => approval)])]
}

/** It has all its votes, and waits for its caller to come back and perform it. */
export function isApproved({ state, awaiting }: Call): boolean {
  return state === 'pending' && awaiting?.length === 0
}

export function createdAt(call: Call): number {
  return call.history[0]?.at ?? 0
}

export function firstEvent(call: Call, state: CallState): CallEvent | undefined {
  return call.history.find((event) => event.state === state)
}
