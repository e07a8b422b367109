// What the gate tells telemetry. Nothing here can change a decision.

import type { Call } from '../model/call.ts'
import { randomHex } from '../model/random.ts'
import type { RefusalCode } from '../model/refusal.ts'

export type Phase = 'decide' | 'ledger' | 'upstream' | 'settle'

export interface CallTrace {
  readonly traceId: string
  /** Ends the phase before it. */
  enter(phase: Phase): void
  /** For the upstream. */
  traceparent(): string
  /** `call` is absent when the request was refused before it became one. */
  end(call: Call | undefined, code: RefusalCode | undefined): void
}

export interface Observer {
  /** `tool` is always a declared one. `parent` is the caller's `traceparent`, unchecked. */
  startCall(tool: string, parent: string | undefined): CallTrace
  /** A call was judged. A conflict makes it be judged again. */
  decided(): void
  conflicted(): void
  ledgerFailed(): void
  /** This gateway moved a call to its present state. */
  transitioned(call: Call): void
}

const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/

/** Records no spans, and passes the caller's trace on. */
export class UnrecordedTrace implements CallTrace {
  readonly traceId: string
  readonly #parent: string | undefined

  constructor(parent: string | undefined) {
    const traceId = parent === undefined ? undefined : TRACEPARENT.exec(parent)?.[1]
    this.#parent = traceId === undefined ? undefined : parent
    this.traceId = traceId ?? randomHex(32)
  }

  enter(_phase: Phase): void {}

  traceparent(): string {
    return this.#parent ?? `00-${this.traceId}-${randomHex(16)}-00`
  }

  end(_call: Call | undefined, _code: RefusalCode | undefined): void {}
}

export const silentObserver: Observer = {
  startCall: (_tool, parent) => new UnrecordedTrace(parent),
  decided() {},
  conflicted() {},
  ledgerFailed() {},
  transitioned() {},
}
