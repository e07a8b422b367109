// What entrances ask of the gate. Every method but `Gate.call` may reject with LedgerUnavailable, which
// `refusalFor` (refusal-for.ts) turns into an answer. `openCore` (core.ts) builds it all.

import type { Readable } from 'node:stream'
import type { Bundle } from '../bundle/bundle.ts'
import type { IsOvertaken, Publication } from '../bundle/bundles.ts'
import type {
  Limits,
  OutboundProxy,
  Retention,
  SignInConfig,
  SlackConfig,
  WebhookConfig,
} from '../config/config.ts'
import type { KeyOwner } from '../identity/agent-key.ts'
import type { Person } from '../identity/sso.ts'
import type { Ledger } from '../ledger/ledger.ts'
import type { Answer } from '../model/answer.ts'
import type { BundleSource, ToolSpec } from '../model/bundle-source.ts'
import type { Call } from '../model/call.ts'
import type { Args, JsonValue } from '../model/json.ts'
import type { Abridgement } from '../model/payload.ts'
import type { AgentProfile, Caller, Operator } from '../model/principal.ts'
import type { MeterView, Refusal } from '../model/refusal.ts'
import type { Secrets } from '../model/sealing.ts'
import type { RuleExplanation } from '../policy/policy.ts'
import type { Control, ControlChange } from '../state/controls.ts'
import type { FactItem } from '../state/facts.ts'
import type { MeterItem } from '../state/meters.ts'
import type { Runtime } from '../state/runtime.ts'
import type { TokenRequest } from '../state/tokens.ts'
import type { Log } from '../telemetry/log.ts'
import type { Observer } from '../telemetry/observer.ts'
import type { Library, Progress, Respondent, Upstream } from '../upstream/upstream.ts'
import type { Outlet, Share } from './in-flight.ts'

export type { ControlChange, Publication, TokenRequest }

export interface CallRequest {
  readonly caller: Caller
  readonly tool: string
  /** Parsed by the entrance. The gate checks them against the tool's `input`. */
  readonly args: Args
  readonly idempotencyKey?: string | undefined
  readonly traceparent?: string | undefined
  /** Reads one of the caller's headers, for the upstream's `forward_headers`. */
  readonly header?: ((name: string) => string | undefined) | undefined
  /** Whether the entrance can pass a stream on. */
  readonly stream?: boolean | undefined
  /** Whether the entrance can pass a go-ahead on. Without that, tools that their caller performs do not exist. */
  readonly performs?: boolean | undefined
  readonly onProgress?: ((progress: Progress) => void) | undefined
  /** Who answers an MCP server's questions while the call runs. */
  readonly respondent?: Respondent | undefined
  /** Asked until the call is released, so that one that nobody waits for any more is not sent. */
  readonly hasHungUp?: (() => boolean) | undefined
  /** Where the request was counted. Its answer is counted there too. */
  readonly share?: Share | undefined
  /** How long to wait for votes, in place of the approval's own `wait`. */
  readonly waitMs?: number | undefined
  /** Called as that wait begins and every few seconds of it, so that the entrance can keep its connection alive. */
  readonly onWaiting?: ((call: Call) => void) | undefined
}

/** `tool` is an upstream's generated `read_resource` or `get_prompt`. */
export type LibraryRequest = Pick<CallRequest, 'caller' | 'tool' | 'header'> & Pick<Respondent, 'modes'>

export type Reply =
  /** The upstream's own answer. The call is `committed`, `failed` or `in_doubt` (or, in a replay, `reversed`). */
  | { readonly kind: 'answer'; readonly call: Call; readonly answer: Answer; readonly replayed: boolean }
  /** The call is `released`, and settles by itself. `body` ends once it has, and errors if the upstream breaks off. */
  | {
      readonly kind: 'stream'
      readonly call: Call
      readonly status: number
      readonly headers: Readonly<Record<string, string>>
      readonly body: Readable
    }
  /** The call is `released`, for its caller to perform and settle. No call is given this twice. */
  | { readonly kind: 'go_ahead'; readonly call: Call }
  | { readonly kind: 'pending'; readonly call: Call; readonly replayed: boolean }
  | {
      readonly kind: 'refused'
      readonly call: Call | undefined
      readonly refusal: Refusal
      readonly replayed: boolean
    }

/** A caller's word on a call that it has performed. */
export interface CallersWord {
  readonly outcome: 'committed' | 'failed' | 'unknown'
  readonly result?: JsonValue | undefined
}

/** Waits until the call is approved for its caller or has an outcome, the time is up, or the signal fires. */
export interface Wait {
  readonly waitMs: number
  readonly signal?: AbortSignal | undefined
}

export interface MintedToken {
  readonly token: string
  readonly id: string
  readonly expiresAt: number
}

/** `key` is the list of `per` values; the gate checks its length, and the value's type. */
export interface FactWrite {
  readonly name: string
  readonly key: readonly JsonValue[]
  readonly value: JsonValue
}

export interface Gate {
  /** Answers at once for a known key. A JWT may name the entrance's own URL, `resource`, as its audience. */
  authenticate(secret: string | undefined, resource?: string): Caller | Promise<Caller | Refusal>
  /** Counts a request and its answer towards `limits.bytes_in_flight`. */
  share(caller: Caller, outlet: Outlet): Share
  /** Never rejects. */
  call(request: CallRequest): Promise<Reply>
  /** Tools that this caller could be allowed for some arguments and state. */
  tools(caller: Caller): Promise<ToolSpec[] | Refusal>
  /** Lists and watches only what the rules would let this caller read through the tool. */
  library(request: LibraryRequest): Promise<Library | Refusal>
  /** The caller's readings on meters whose key does not depend on arguments, and its sub-budgets. */
  meters(caller: Caller): Promise<MeterItem[] | Refusal>
  getCall(caller: Caller, id: string, wait?: Wait, share?: Share): Promise<Call | Refusal>
  cancel(caller: Caller, id: string): Promise<Call | Refusal>
  /** Revalidates an approved call that its caller performs. */
  release(caller: Caller, id: string): Promise<Reply>
  settle(caller: Caller, id: string, settlement: CallersWord): Promise<Call | Refusal>
  reportFact(caller: Caller, write: FactWrite): Promise<FactItem | Refusal>
  mintToken(caller: Caller, request: TokenRequest): Promise<MintedToken | Refusal>
  revokeToken(caller: Caller, id: string): Promise<Refusal | undefined>
}

/** A tool's freeze without a tenant binds every tenant. */
export type ControlTarget =
  | { readonly kind: 'agent'; readonly tenant: string; readonly id: string }
  | { readonly kind: 'tool'; readonly tenant: string | undefined; readonly id: string }
  | { readonly kind: 'tenant'; readonly id: string }

export interface ControlState {
  readonly frozen: boolean
  /** An operator's override. */
  readonly trust: number | undefined
  /** Ids of the target's calls that are still released. */
  readonly inFlight: readonly string[]
}

export interface IssuedKey {
  readonly key: string
  /** The agent's record, with the key in it. */
  readonly control: Control
  /** When the agent's earlier keys expire. */
  readonly retiresAt?: number | undefined
}

/** `limit: null` removes the override. */
export interface LimitOverride {
  readonly meter: string
  readonly key: readonly JsonValue[]
  readonly limit: number | null
}

export interface Correction extends Pick<LimitOverride, 'meter' | 'key'> {
  readonly amount: number
  readonly note?: string | undefined
  readonly idempotencyKey?: string | undefined
}

export interface Corrected extends MeterItem {
  /** Whether its idempotency key had been used, so that nothing changed this time. */
  readonly replayed: boolean
}

export interface Explanation {
  readonly verdict: 'release' | 'pending' | 'denied'
  readonly refusal: Refusal | undefined
  /** The ids that a call would carry. */
  readonly rules: readonly string[]
  readonly generation: number
  readonly at: number
  /** Set if it was judged without some of the arguments, and so without the tool's `input`. */
  readonly abridged: Abridgement | undefined
  readonly meters: Readonly<Record<string, MeterView>>
  /** Facts that it was judged without, since the tool that refreshes them did not confirm them. */
  readonly unrefreshed: readonly { readonly fact: string; readonly tool: string }[]
  /** Every rule that can apply to the tool. Empty if the call never reached the rules. */
  readonly details: readonly RuleExplanation[]
}

/** The operators' side. It checks roles and tenants itself; another tenant's things are `not_found`. */
export interface OperatorGate {
  /** By a key or a token of the `sso` issuer, against the ledger's bundle as it is now. */
  authenticate(secret: string | undefined): Promise<Operator | Refusal>
  /** For someone whom the entrance has verified: by a session, or by Slack's word. */
  recognize(who: Person | { readonly slackId: string }): Promise<Operator | Refusal>
  /** The operator as it is now under the loaded bundle, unless its proof has lapsed since it was shown. */
  confirm(operator: Operator): Promise<Operator | Refusal>
  /** Ends the operator's session on every gateway. */
  signOut(operator: Operator): Promise<void>
  getCall(operator: Operator, id: string): Promise<Call | Refusal>
  /** For the gateway's own messages: the call as its approvers see it, with the votes that still count. */
  announce(tenant: string, id: string): Promise<Call | undefined>
  /**
   * The last vote revalidates and runs the call. Resolves with the call as it ended up. `shownStep` is the call's
   * `step` as the voter saw it, and the vote is refused if the call has been judged again since.
   */
  approve(
    operator: Operator,
    id: string,
    note: string | undefined,
    shownStep?: string,
  ): Promise<Call | Refusal>
  reject(operator: Operator, id: string, note: string | undefined): Promise<Call | Refusal>
  resolve(
    operator: Operator,
    id: string,
    outcome: 'committed' | 'failed',
    note: string | undefined,
  ): Promise<Call | Refusal>
  reverse(operator: Operator, id: string, note: string | undefined): Promise<Call | Refusal>
  /** With `drain`, it waits until none of the target's calls is released. */
  control(
    operator: Operator,
    target: ControlTarget,
    change: ControlChange,
    drain?: Wait,
  ): Promise<ControlState | Refusal>
  /** Of the configured or run-time agent with this id. It checks nothing, so the answer is not to be shown. */
  tenantOfAgent(id: string): Promise<string | undefined>
  addAgent(operator: Operator, profile: AgentProfile): Promise<IssuedKey | Refusal>
  /** The earlier keys are revoked, or with `retireAfterMs` they expire. */
  issueKey(
    operator: Operator,
    agent: KeyOwner,
    retireAfterMs: number | undefined,
  ): Promise<IssuedKey | Refusal>
  /** Resolves with the ids of the pending calls that it cancelled. */
  removeAgent(operator: Operator, agent: KeyOwner): Promise<string[] | Refusal>
  setLimit(operator: Operator, tenant: string, override: LimitOverride): Promise<MeterItem | Refusal>
  /** Books a signed amount in the current window. */
  adjust(operator: Operator, tenant: string, correction: Correction): Promise<Corrected | Refusal>
  /** Raises the limit until the window ends. */
  topUp(operator: Operator, tenant: string, correction: Correction): Promise<Corrected | Refusal>
  confirmFact(
    operator: Operator,
    tenant: string,
    write: FactWrite,
    ifVersion: number | undefined,
  ): Promise<FactItem | Refusal>
  /** A call's latest decision, made again from its journal entry. `not_found` once that is trimmed. */
  explainPast(call: Call): Promise<Explanation | Refusal>
  /** What would happen to a pending call now, with its own hold set aside. Reserves nothing. */
  explainNow(call: Call): Promise<Explanation | Refusal>
  /** What would happen if this configured or run-time agent made the call now. Reserves nothing. */
  explainImagined(operator: Operator, agent: string, tool: string, args: Args): Promise<Explanation | Refusal>
  /** Resolves with the shards that were halted. */
  resume(operator: Operator): Promise<number[] | Refusal>
}

/** What one gateway knows for itself, outside the bundle. Replaced whole on reload. */
export interface LocalSettings {
  readonly upstreams: ReadonlyMap<string, Upstream>
  readonly limits: Limits
  readonly retention: Retention
  readonly secrets: Secrets
  readonly webhooks: readonly WebhookConfig[]
  readonly signIn?: SignInConfig | undefined
  readonly slack?: SlackConfig | undefined
  readonly publicUrl?: string | undefined
  readonly adminUrl?: string | undefined
  readonly outboundProxy?: OutboundProxy | undefined
}

export interface CoreOptions {
  readonly ledger: Ledger
  /** Published at start, unless it was superseded and another gateway is alive. */
  readonly source: BundleSource
  readonly isOvertaken?: IsOvertaken | undefined
  /** Asked at each use, so a reload takes effect at once. */
  readonly settings: () => LocalSettings
  readonly log: Log
  readonly observer?: Observer | undefined
  /** Time and chance. Simulations and policy tests bring their own. */
  readonly runtime?: Runtime | undefined
}

export interface Core {
  readonly gate: Gate
  readonly operatorGate: OperatorGate
  readonly ledger: Ledger
  settings(): LocalSettings
  /** The bundle that this gateway has loaded. */
  bundle(): Bundle
  /** The ledger's time, as last heard and carried forward. */
  now(): number
  /** Changes nothing if the bundle is bad (ConfigError), is overtaken, or its operator may not publish (Refused). */
  publish(source: BundleSource, by?: string | Operator, isOvertaken?: IsOvertaken): Promise<Publication>
  /** Why this gateway cannot serve, as of the last round of upkeep. */
  unready(): string | undefined
  /** One round: heartbeat, newest bundle, deadlines, expiries, reconciling and pruning. Never rejects. */
  upkeep(): Promise<void>
  /** Runs `upkeep` twice a second until `close`. */
  startUpkeep(): void
  /** Refuses new calls and ends waits, then gives released calls this long to settle. Leaves the ledger open. */
  close(drainMs: number): Promise<void>
}
