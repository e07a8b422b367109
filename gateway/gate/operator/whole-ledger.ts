// Changes that bind every tenant, and that the loop cannot make: one replaces the bundle that it guards, and the
// other acts on a shard that takes no step. Each checks its operator for itself, at the moment that it acts.

import type { IsOvertaken, Publication, Publisher } from '../../bundle/bundles.ts'
import type { BundleSource } from '../../model/bundle-source.ts'
import { encodeEntry } from '../../model/journal-codec.ts'
import type { Operator } from '../../model/principal.ts'
import { Refusal, Refused } from '../../model/refusal.ts'
import { actingOperator } from '../actors.ts'
import type { Context } from '../context.ts'
import { barToChanging } from './authority.ts'
import { confirm } from './proofs.ts'

function barToAll(operator: Operator | Refusal): Refusal | undefined {
  return operator instanceof Refusal ? operator : barToChanging(operator, undefined)
}

function asPublisher(presented: Operator): Publisher {
  return (draft, keyring) => {
    const bar = barToAll(actingOperator(presented, draft, keyring))
    if (bar !== undefined) throw new Refused(bar)
    return presented.id
  }
}

export async function publish(
  context: Context,
  source: BundleSource,
  by: Operator | string | undefined,
  isOvertaken: IsOvertaken | undefined,
): Promise<Publication> {
  const { bundles } = context
  if (typeof by !== 'object') return bundles.publish(source, by === undefined ? by : () => by, isOvertaken)
  // Learns of a sign-out, which an unchanged bundle has no step to learn from.
  await confirm(context, by)
  return bundles.publish(source, asPublisher(by), isOvertaken)
}

export async function resume(context: Context, operator: Operator): Promise<number[] | Refusal> {
  const { store, bundles, log } = context
  const by = operator.id
  const entry = encodeEntry({ kind: 'resume', by, counters: [], moves: [], writes: [], events: [] })
  const resumed: number[] = []
  // Shard 0 is last, since nothing can be published while it is halted.
  for (const shard of store.shards.reverse()) {
    await bundles.sync()
    const bar = barToAll(await confirm(context, operator))
    if (bar !== undefined) return bar
    if (!(await store.ledger.resume(shard, store.stepId(), entry))) continue
    log.warn({ shard, by }, 'Resumed a ledger that had lost history')
    resumed.unshift(shard)
  }
  // The bundle may have been lost with the rest.
  for (const shard of resumed) await bundles.syncShard(shard)
  return resumed
}
