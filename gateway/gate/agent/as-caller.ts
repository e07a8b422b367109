import type { Bundle } from '../../bundle/bundle.ts'
import type { Caller } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import type { Draft } from '../../state/draft.ts'
import type { Context } from '../context.ts'
import { transact } from '../flow/transact.ts'
import { presentStanding, type Standing } from '../judge/standing.ts'

const OUTDATED = Symbol('outdated')

export interface Acting {
  readonly caller: Caller
  readonly standing: Standing
  readonly draft: Draft
  readonly bundle: Bundle
}

/** Applies the plan in a step that also proves the caller's credential to be good. */
export async function asCaller<T>(
  context: Context,
  caller: Caller,
  plan: (acting: Acting) => T | Refusal,
): Promise<T | Refusal> {
  const { store, authenticator } = context
  const { planned } = await transact(context, store.shardOf(caller.tenant), (draft, bundle) => {
    if (authenticator.isOutdated(caller)) return OUTDATED
    const standing = presentStanding(bundle, caller, draft)
    return standing instanceof Refusal ? standing : plan({ caller, standing, draft, bundle })
  })
  if (planned !== OUTDATED) return planned
  const fresh = await authenticator.again(caller)
  return fresh instanceof Refusal ? fresh : asCaller(context, fresh, plan)
}

/** Why the caller may not change anything that needs this scope. */
export function lackOf({ barred, principal }: Standing, scope: string): Refusal | undefined {
  return (
    barred ??
    (principal.scopes.includes(scope) ? undefined : new Refusal('denied', `This needs the scope ${scope}.`))
  )
}
