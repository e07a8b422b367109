// Plan on what this process last saw, apply with guards, and plan again if one of them fails.

import type { Bundle } from '../../bundle/bundle.ts'
import { BUNDLE_KEY } from '../../model/keys.ts'
import type { StepResult } from '../../model/step.ts'
import type { Draft } from '../../state/draft.ts'
import type { Context } from '../context.ts'
import { Contended } from '../refusal-for.ts'

/** The first conflicts only teach this process the state, so they are retried at once. */
const IMMEDIATE_RETRIES = 4
const MAX_CONFLICTS = 24
const LONGEST_PAUSE_MS = 100

export type Conflict = Extract<StepResult, { kind: 'conflict' }>
export type Applied = Exclude<StepResult, Conflict>

/** A plan returns a promise when it has to wait for something. It is then made again, on a new draft. */
export type Waiting = Promise<void>

/** Gets ready for the next try, or throws Contended. `conflicts` counts this one. */
export async function afterConflict(
  { bundles, observer, runtime }: Context,
  shard: number,
  { changed }: Conflict,
  conflicts: number,
): Promise<void> {
  observer.conflicted()
  if (conflicts >= MAX_CONFLICTS) throw new Contended()
  if (changed.some(([key]) => key === BUNDLE_KEY)) await bundles.syncShard(shard)
  if (conflicts <= IMMEDIATE_RETRIES) return
  await runtime.sleep(runtime.random() * Math.min(2 ** (conflicts - IMMEDIATE_RETRIES), LONGEST_PAUSE_MS))
}

/** The plan's result holds on the ledger's true state, even if it writes nothing. */
export async function transact<T>(
  context: Context,
  shard: number,
  plan: (draft: Draft, bundle: Bundle) => T | Waiting,
): Promise<{ planned: T; draft: Draft; result: Applied }> {
  const { store, bundles } = context
  for (let conflicts = 0; ; ) {
    const draft = store.draft(shard)
    const planned = plan(draft, bundles.current)
    if (planned instanceof Promise) {
      await planned
      continue
    }
    const result = await store.apply(shard, draft.toStep())
    if (result.kind !== 'conflict') return { planned, draft, result }
    await afterConflict(context, shard, result, ++conflicts)
  }
}
