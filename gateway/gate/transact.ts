// The one way to act on the ledger: plan on what this process last saw, apply with guards, and plan again if
// one of them fails. Every step guards the bundle and its actor, and is durable unless its plan says otherwise.

import type { Bundle } from '../bundle/bundle.ts'
import { LedgerUnavailable } from '../ledger/ledger.ts'
import { BUNDLE_KEY, isStateKey } from '../model/keys.ts'
import { Refusal } from '../model/refusal.ts'
import type { Step, StepResult } from '../model/step.ts'
import type { Draft } from '../state/draft.ts'
import type { Context } from './context.ts'
import { Contended } from './refusal-for.ts'

/** The first conflicts only teach this process the state, so they are retried at once. */
const IMMEDIATE_RETRIES = 4
const MAX_CONFLICTS = 24
/** Each lost race is another gateway's progress, so many more of these are allowed. */
const MAX_LOST_RACES = 1000
const LONGEST_PAUSE_MS = 100

export type Conflict = Extract<StepResult, { kind: 'conflict' }>

export type Plan<Value> =
  /** Apply the draft. If nothing was written into it, this only checks that what was read is true. */
  | { readonly kind: 'apply'; readonly value: Value }
  /** Write nothing, but check what was read, so that a refusal is never stale. */
  | { readonly kind: 'refuse'; readonly refusal: Refusal }
  /** There is nothing to ask of the ledger. */
  | { readonly kind: 'skip' }
  /** Plan again, on a new draft, once this has happened. */
  | { readonly kind: 'wait'; readonly until: Promise<unknown> }

export const apply = <Value>(value: Value): Plan<Value> => ({ kind: 'apply', value })
export const refuse = (refusal: Refusal): Plan<never> => ({ kind: 'refuse', refusal })
export const wait = (until: Promise<unknown>): Plan<never> => ({ kind: 'wait', until })
export const SKIP: Plan<never> = { kind: 'skip' }

/** Says who is acting under this bundle, and adds the guards that keep it true. See actors.ts. */
export type Actor<Who> = (draft: Draft, bundle: Bundle) => Plan<Who>

export interface Transaction<Who, Value> {
  readonly shard: number
  readonly actor: Actor<Who>
  /** It may run many times, so it changes nothing but the draft. */
  plan(draft: Draft, bundle: Bundle, who: Who): Plan<Value>
  /** Learns from a conflict before the next plan. True if it was an answer, and no sign of contention. */
  onConflict?(conflict: Conflict): boolean | Promise<boolean>
  /** The step's reply never came, so it may have applied, or may still. The error is thrown afterwards. */
  onLost?(value: Value): void
}

export interface Applied<Value> {
  readonly kind: 'applied'
  readonly value: Value
  readonly draft: Draft
  readonly result: Exclude<StepResult, Conflict>
  /** The monotonic time from before the step left. */
  readonly sentAt: number
}

export type Outcome<Value> =
  Applied<Value> | { readonly kind: 'refused'; readonly refusal: Refusal } | { readonly kind: 'skipped' }

/** Rejects with LedgerUnavailable, or with Contended if the state keeps changing. */
export async function transact<Who, Value>(
  context: Context,
  transaction: Transaction<Who, Value>,
): Promise<Outcome<Value>> {
  const { store, bundles, runtime } = context
  const { shard, actor } = transaction
  let retries: Retries | undefined
  await runtime.endOfTurn()
  try {
    for (;;) {
      const bundle = bundles.current
      const draft = store.draft(shard)
      draft.expect(BUNDLE_KEY, bundle.version)
      const acting = actor(draft, bundle)
      const plan = acting.kind === 'apply' ? transaction.plan(draft, bundle, acting.value) : acting
      if (plan.kind === 'skip') return { kind: 'skipped' }
      if (plan.kind === 'wait') {
        await plan.until
        continue
      }

      const step = plan.kind === 'apply' ? draft.toStep() : draft.toCheck()
      const sentAt = runtime.monotonic()
      let result: StepResult
      try {
        result = await store.apply(shard, step)
      } catch (error) {
        if (!(error instanceof LedgerUnavailable)) throw error
        context.warnOfLedger(error.message, error.summary)
        if (error.mayHaveApplied && plan.kind === 'apply') transaction.onLost?.(plan.value)
        throw error
      }
      if (result.kind !== 'conflict') {
        if (plan.kind === 'refuse') return { kind: 'refused', refusal: plan.refusal }
        return { kind: 'applied', value: plan.value, draft, result, sentAt }
      }

      if (result.changed.some(([key]) => key === BUNDLE_KEY)) await bundles.syncShard(shard)
      if (await transaction.onConflict?.(result)) continue
      retries ??= new Retries(context, shard)
      await retries.prepare(step, result)
    }
  } finally {
    retries?.end()
  }
}

/** For a plan that ends at once, in a value or a Refusal. */
export async function act<Who, Value>(
  context: Context,
  shard: number,
  actor: Actor<Who>,
  plan: (draft: Draft, bundle: Bundle, who: Who) => Value | Refusal,
): Promise<Value | Refusal> {
  const outcome = await transact<Who, Value>(context, {
    shard,
    actor,
    plan(draft, bundle, who) {
      const value = plan(draft, bundle, who)
      return value instanceof Refusal ? refuse(value) : apply(value)
    },
  })
  return outcome.kind === 'refused' ? outcome.refusal : (outcome as Applied<Value>).value
}

/** Paces the tries of one transaction. */
class Retries {
  readonly #context: Context
  readonly #shard: number
  #conflicts = 0
  #lostRaces = 0
  #endTurn: (() => void) | undefined

  constructor(context: Context, shard: number) {
    this.#context = context
    this.#shard = shard
  }

  /** Resolves when it is time for the next try, or throws Contended. */
  async prepare({ writes }: Step, { changed }: Conflict): Promise<void> {
    const { observer, runtime, turns } = this.#context
    observer.conflicted()
    const raced = changed.find(([key]) => isStateKey(key) && writes.some((write) => write.key === key))
    if (raced !== undefined) {
      // Of steps that rewrite one record only one can win, and a pause would make the loser's copy older still.
      if (++this.#lostRaces >= MAX_LOST_RACES) throw new Contended()
      this.#endTurn ??= await turns.take(`${this.#shard} ${raced[0]}`)
      return
    }
    if (++this.#conflicts >= MAX_CONFLICTS) throw new Contended()
    const pauses = this.#conflicts - IMMEDIATE_RETRIES
    if (pauses > 0) await runtime.sleep(runtime.random() * Math.min(2 ** pauses, LONGEST_PAUSE_MS))
  }

  end(): void {
    this.#endTurn?.()
  }
}
