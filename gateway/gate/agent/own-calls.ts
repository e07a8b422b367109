import type { Call } from '../../model/call.ts'
import { type Caller, owns } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import type { Wait } from '../api.ts'
import type { Context } from '../context.ts'
import { endPending, isPending, wrongState } from '../flow/pending.ts'
import { noSuchCall, readCalls, revise, type Stored } from '../flow/stored-calls.ts'
import { waitFor } from '../flow/waiting.ts'
import { asCaller } from './as-caller.ts'

async function findOwn(context: Context, asker: Caller, id: string): Promise<Stored | Refusal> {
  const caller = await asCaller(context, asker, (acting) => acting.caller)
  if (caller instanceof Refusal) return caller
  const [stored] = await readCalls(context, context.store.shardOf(caller.tenant), [id])
  return stored !== undefined && owns(caller, stored.call.caller) ? stored : noSuchCall()
}

function hasOutcome({ call: { state } }: Stored): boolean {
  return state !== 'pending' && state !== 'released'
}

export async function getOwnCall(
  context: Context,
  caller: Caller,
  id: string,
  wait?: Wait,
): Promise<Call | Refusal> {
  const first = await findOwn(context, caller, id)
  if (first instanceof Refusal) return first
  const lookAgain = async (last: Stored): Promise<Stored> =>
    (await readCalls(context, last.shard, [id]))[0] ?? last
  const last = await waitFor(context, first, hasOutcome, lookAgain, wait)
  // The credential may have been revoked during the wait.
  return last === first ? first.call : asCaller(context, caller, () => last.call)
}

export async function cancelOwnCall(context: Context, caller: Caller, id: string): Promise<Call | Refusal> {
  const found = await findOwn(context, caller, id)
  if (found instanceof Refusal) return found
  const ended = await revise<Refusal>(context, found, (stored, draft) =>
    isPending(stored)
      ? endPending(context, draft, stored, 'cancelled', {})
      : wrongState(stored, 'pending can be cancelled'),
  )
  return ended instanceof Refusal ? ended : ended.call
}
