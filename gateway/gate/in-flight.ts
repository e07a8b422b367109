// `limits.bytes_in_flight`: the requests and answers that this gateway holds, and whose they are.

import type { Limits } from '../config/config.ts'
import { agentKey } from '../model/keys.ts'
import type { Caller } from '../model/principal.ts'
import { Refusal } from '../model/refusal.ts'
import type { Runtime } from '../state/runtime.ts'
import type { AnswerRoom } from '../upstream/upstream.ts'

/** Smaller requests and answers are not counted. `limits.connections` bounds them. */
const COUNTED_FROM = 8192
/** This part of the limit is kept for agents that hold little. */
const SPARE = 0.25
/** While other answers wait for its room, a caller has this long to take a finished one. */
const UNREAD_MS = 5000
const LOOK_EVERY_MS = 500

/** The response to a request, as far as it matters here. */
export interface Outlet {
  readonly destroyed: boolean
  once(event: 'close', listener: () => void): unknown
  /** A pipelined response has no socket of its own yet. */
  readonly req: { readonly socket: { destroy(): unknown } }
}

interface Waiter {
  readonly bytes: number
  readonly grant: () => void
}

export class InFlight {
  readonly #limits: () => Limits
  readonly #runtime: Runtime
  #total = 0
  readonly #byAgent = new Map<string, number>()
  readonly #waiting = new Map<Share, Waiter>()
  /** Finished answers, by when they were. */
  readonly #unread = new Map<Share, number>()
  /** The one share whose answer may pass the limit. Without it, answers could wait for their own requests' room. */
  #overdrawn: Share | undefined
  #isWatching = false

  constructor(limits: () => Limits, runtime: Runtime) {
    this.#limits = limits
    this.#runtime = runtime
  }

  /** For what can still be refused. */
  refusalOf(share: Share, bytes: number): Refusal | undefined {
    if (this.#total === share.bytes) return undefined
    const isHeldUp =
      this.#waiting.size > 0 && [...this.#waiting.keys()].some(({ agent }) => agent === share.agent)
    if (!isHeldUp && this.#fits(share, bytes)) return undefined
    const message = `The gateway is close to limits.bytes_in_flight (${this.#limits().bytesInFlight} bytes), and this agent holds ${this.#byAgent.get(share.agent) ?? 0}. Read the answers to earlier calls, or wait for them, and try again.`
    return new Refusal('overloaded', message)
  }

  count({ agent }: Share, bytes: number): void {
    const own = (this.#byAgent.get(agent) ?? 0) + bytes
    if (own === 0) this.#byAgent.delete(agent)
    else this.#byAgent.set(agent, own)
    this.#total += bytes
    if (bytes <= 0) this.#wake()
  }

  /** For an answer, which cannot be refused, since its effect has happened. `grant` may be called at once. */
  ask(share: Share, waiter: Waiter): void {
    this.#waiting.set(share, waiter)
    this.#wake()
    if (this.#waiting.size > 0 && !this.#isWatching) void this.#cutOffUnread()
  }

  answered(share: Share, isLarge: boolean): void {
    this.#waiting.delete(share)
    if (isLarge) this.#unread.set(share, this.#runtime.monotonic())
  }

  forget(share: Share): void {
    this.#unread.delete(share)
    if (this.#overdrawn === share) this.#overdrawn = undefined
  }

  /** Of the spare room, an agent gets no more once it holds as much as is left. So some always remains for the next. */
  #fits({ agent }: Share, bytes: number): boolean {
    const limit = this.#limits().bytesInFlight
    const left = limit - this.#total - bytes
    const own = this.#byAgent.get(agent) ?? 0
    return left >= limit * SPARE || own <= left || own + bytes === 0
  }

  #wake(): void {
    for (const [share, { bytes, grant }] of this.#waiting) {
      if (!this.#fits(share, bytes)) {
        this.#overdrawn ??= share
        if (this.#overdrawn !== share) continue
      }
      this.#waiting.delete(share)
      grant()
    }
  }

  /** A waiting answer would time out and leave its call in doubt, which is worse than one that nobody reads. */
  async #cutOffUnread(): Promise<void> {
    this.#isWatching = true
    while (this.#waiting.size > 0) {
      const wanted = new Set([...this.#waiting.keys()].map(({ agent }) => agent))
      for (const [share, since] of this.#unread) {
        const isInTheWay = wanted.has(share.agent) || !this.#fits(share, 0)
        if (isInTheWay && this.#runtime.monotonic() - since > UNREAD_MS) share.outlet.req.socket.destroy()
      }
      await this.#runtime.sleep(LOOK_EVERY_MS)
    }
    this.#isWatching = false
  }
}

/** One request's part. It counts until its response has closed and its call has settled. */
export class Share implements AnswerRoom {
  readonly outlet: Outlet
  bytes = 0
  readonly #inFlight: InFlight
  readonly #caller: Caller
  #answerBytes = 0
  #holders = 0
  #isWatched = false

  constructor(inFlight: InFlight, caller: Caller, outlet: Outlet) {
    this.#inFlight = inFlight
    this.#caller = caller
    this.outlet = outlet
  }

  get agent(): string {
    return agentKey(this.#caller.tenant, this.#caller.agent)
  }

  /** For a request's body, or an answer that can be asked for again. */
  take(bytes: number): Refusal | undefined {
    const counted = bytes < COUNTED_FROM ? 0 : bytes
    const refusal = this.#inFlight.refusalOf(this, counted)
    if (refusal === undefined) this.#add(counted)
    return refusal
  }

  reserve(bytes: number, granted: () => void): void {
    const grant = (): void => {
      this.hold(bytes)
      granted()
    }
    this.#inFlight.ask(this, { bytes: bytes - this.#answerBytes, grant })
  }

  /** For a stored answer that its caller has been waiting for. */
  async roomFor(bytes: number): Promise<void> {
    if (bytes < COUNTED_FROM) return
    await new Promise<void>((granted) => this.reserve(bytes, granted))
    this.answered(bytes)
  }

  hold(bytes: number): void {
    const more = bytes - this.#answerBytes
    this.#answerBytes = bytes
    this.#add(more)
  }

  /** The answer is complete at this size, whatever was reserved for it. */
  answered(bytes: number): void {
    const isCounted = bytes >= COUNTED_FROM
    this.#inFlight.answered(this, isCounted)
    this.hold(isCounted ? bytes : 0)
  }

  /** Keeps it counted until `release`, even if the caller hangs up. */
  retain(): void {
    this.#holders++
  }

  release(): void {
    if (--this.#holders > 0 || !this.#isWatched) return
    const { bytes } = this
    this.bytes = 0
    this.#inFlight.forget(this)
    this.#inFlight.count(this, -bytes)
  }

  #add(bytes: number): void {
    if (bytes === 0) return
    if (!this.#isWatched && !this.outlet.destroyed) {
      this.retain()
      this.outlet.once('close', () => this.release())
    }
    this.#isWatched = true
    if (this.#holders === 0) return
    this.bytes += bytes
    this.#inFlight.count(this, bytes)
  }
}
