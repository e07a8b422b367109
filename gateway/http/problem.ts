// The gateway's own refusals, as RFC 9457 problem details.

import { STATUS_CODES } from 'node:http'
import type { Call } from '../model/call.ts'
import { REFUSAL_STATUS, type Refusal, type RefusalCode } from '../model/refusal.ts'

export type HeaderMap = Record<string, string>

/** Nothing was sent, or the first try is still running, so the same request may well succeed shortly. */
const PASSING: ReadonlySet<RefusalCode> = new Set([
  'in_progress',
  'upstream_unreachable',
  'ledger_unavailable',
  'overloaded',
])
const PASSING_RETRY_MS = 1000
/** SDKs sleep for as long as `Retry-After` says, which past this looks like a hang. */
const LONGEST_AUTOMATIC_RETRY_MS = 60_000

/** OpenAI's and Anthropic's SDKs read the first header, and Stripe's the second. */
export function forbidRetry(headers: HeaderMap): void {
  headers['x-should-retry'] = 'false'
  headers['stripe-should-retry'] = 'false'
}

export function markCall(headers: HeaderMap, call: Call, replayed: boolean): void {
  headers['holdgate-call'] = call.id
  headers['holdgate-state'] = call.state
  if (replayed) headers['idempotent-replayed'] = 'true'
}

function adviseRetry(headers: HeaderMap, { code, details }: Refusal): void {
  const waitMs = details.retryAfterMs ?? (PASSING.has(code) ? PASSING_RETRY_MS : undefined)
  if (waitMs !== undefined) headers['retry-after'] = String(Math.max(1, Math.ceil(waitMs / 1000)))
  const mayRetry = PASSING.has(code) || code === 'limit_exceeded'
  if (!mayRetry || waitMs === undefined || waitMs > LONGEST_AUTOMATIC_RETRY_MS) forbidRetry(headers)
}

export interface ProblemExtras {
  readonly call?: Call | undefined
  readonly replayed?: boolean | undefined
  /** In place of the code's own. */
  readonly status?: number | undefined
  /** Lower-case names. They replace the usual ones. */
  readonly headers?: Readonly<HeaderMap> | undefined
  /** More members of the body. */
  readonly members?: Readonly<Record<string, unknown>> | undefined
}

export function problem(refusal: Refusal, extras: ProblemExtras = {}): Response {
  const { code, message, details } = refusal
  const status = extras.status ?? REFUSAL_STATUS[code]
  const headers: HeaderMap = { 'content-type': 'application/problem+json', 'cache-control': 'no-store' }
  if (code === 'unauthenticated') headers['www-authenticate'] = 'Bearer realm="holdgate"'
  adviseRetry(headers, refusal)
  if (extras.call !== undefined) markCall(headers, extras.call, extras.replayed === true)
  const body = JSON.stringify({
    type: 'about:blank',
    title: STATUS_CODES[status],
    status,
    detail: message,
    code,
    // Without this member, Stripe's SDK reports success.
    error: { code, message },
    call: extras.call?.id,
    rules: details.rules,
    reasons: details.reasons,
    meters: details.meters,
    ...extras.members,
  })
  return new Response(body, { status, headers: Object.assign(headers, extras.headers) })
}
