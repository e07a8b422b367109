// Keeps a caller's request open while its call waits for votes. The call does not depend on it: any gateway may
// release the call, and a caller who hangs up can ask again.

import { named } from '../../model/bundle-source.ts'
import { type Call, isApproved } from '../../model/call.ts'
import { Refusal } from '../../model/refusal.ts'
import { ABSENT } from '../../model/step.ts'
import { actAsAgent } from '../actors.ts'
import type { CallRequest, Reply } from '../api.ts'
import { readCalls, type Stored } from '../calls/stored.ts'
import { waitFor } from '../calls/waiting.ts'
import type { Context } from '../context.ts'
import { answerBytesOf } from '../payloads/answers.ts'
import { withPayloads } from '../payloads/showing.ts'
import { refused, replyFor } from './reply.ts'

const KEEP_ALIVE_MS = 10_000

/** A repeat of a call that its last vote has just released is waited for like a pending one. */
export function waitMsFor({ bundles }: Context, { waitMs }: CallRequest, reply: Reply): number {
  const isOpen =
    reply.kind === 'pending' || (reply.kind === 'refused' && reply.refusal.code === 'in_progress')
  if (!isOpen) return 0
  const { approvals } = bundles.current.source
  const names = reply.call?.approvals ?? []
  return waitMs ?? Math.max(0, ...names.map((name) => named(approvals, name)?.waitMs ?? 0))
}

/** Never rejects. If the ledger cannot be read, the first reply stands. */
export async function awaitVotes(
  context: Context,
  request: CallRequest,
  first: Reply,
  waitMs: number,
): Promise<Reply> {
  const { runtime, store } = context
  const { caller, hasHungUp, onWaiting, share } = request
  const call = first.call as Call
  const shard = store.shardOf(caller.tenant)
  let keepAliveAt = 0

  async function lookAgain(last: Stored): Promise<Stored> {
    if (runtime.monotonic() >= keepAliveAt) {
      keepAliveAt = runtime.monotonic() + KEEP_ALIVE_MS
      onWaiting?.(last.call)
    }
    return (await readCalls(context, shard, [call.id]).catch(() => []))[0] ?? last
  }
  function waitWhile(from: Stored, state: Call['state'], ms: number): Promise<Stored> {
    const isOver = ({ call: latest }: Stored): boolean =>
      latest.state !== state || isApproved(latest) || hasHungUp?.() === true
    return waitFor(context, from, isOver, lookAgain, { waitMs: ms })
  }

  let last = await waitWhile({ shard, call, version: ABSENT }, call.state, waitMs)
  // The votes came in time, so the upstream gets as long as it does for any call.
  if (call.state === 'pending') last = await waitWhile(last, 'released', last.call.due - store.now(shard))
  share?.retain()
  try {
    await share?.roomFor(answerBytesOf(last.call))
    // The credential may have been revoked during the wait.
    const standing = await actAsAgent(context, caller, () => undefined)
    if (standing instanceof Refusal) return refused(standing, call)
    return replyFor(
      context,
      await withPayloads(context, last.call, 'caller'),
      'replayed' in first && first.replayed,
    )
  } catch {
    return first
  } finally {
    share?.release()
  }
}
