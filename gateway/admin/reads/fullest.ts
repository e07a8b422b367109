// A meter's keys, fullest first. The follower says how full each can be at most; those that could lead are read live.

import { z } from 'zod'
import type { Core } from '../../gate/api.ts'
import type { Standing } from '../../ledger/follower.ts'
import { type MeterSpec, named } from '../../model/bundle-source.ts'
import { keyedPrefix } from '../../model/keys.ts'
import { recordsUnder } from '../../reports/pages.ts'
import { levelsOf, mostUsed } from '../../reports/samples.ts'
import type { Totals, TotalsState } from '../../reports/totals.ts'
import type { MeterItem } from '../../state/meters.ts'
import { knownKeys, listKeys } from './keys.ts'
import { keyStart, overriddenCounter, readMeters } from './meters.ts'
import { type Page, type PageRequest, readCursor, shardsOf, writeCursor } from './page.ts'

const PATIENCE_MS = 1000
const READ_AT_ONCE = 500
const SUMMARY_METERS = 20
const SUMMARY_KEYS = 6

/** Keys with a limit come first, by their share of it. The others follow, by what they have used. */
type Fullness = readonly [share: number, used: number]
type Rank = readonly [...Fullness, counter: string]

const LAST: Rank = [Number.NEGATIVE_INFINITY, 0, '']
const RANK = z.tuple([z.number(), z.number(), z.string()])

function fullness(used: number, limit: number | null | undefined): Fullness {
  if (limit === null || limit === undefined) return [-1, used]
  return [limit === 0 ? used + 1 : used / limit, used]
}

const compare = (a: Rank, b: Rank): number =>
  b[0] - a[0] || b[1] - a[1] || Number(a[2] > b[2]) - Number(a[2] < b[2])

const isAfter = (rank: Rank, other: Rank | undefined): boolean =>
  other === undefined || compare(rank, other) > 0

/** Every key that is known, with the highest rank that it can have. */
async function candidatesOf(
  core: Core,
  names: readonly string[],
  tenant: string | undefined,
): Promise<Rank[]> {
  const { ledger } = core
  const now = core.now()
  const ranks: Rank[] = []
  for (const name of names) {
    const spec = named(core.bundle().source.meters, name)
    const addShard = async (shard: number): Promise<void> => {
      // A limit of its own can put a key anywhere.
      const overridden = new Set<string>()
      for await (const [override] of recordsUnder(ledger, shard, keyedPrefix('l', name, tenant)))
        overridden.add(overriddenCounter(override))
      for (const counter of overridden) ranks.push([Number.MAX_VALUE, 0, counter])
      for await (const levels of levelsOf(ledger, shard, name, tenant)) {
        for (const [counter, level] of levels) {
          if (overridden.has(counter)) continue
          ranks.push([...fullness(mostUsed(level, spec?.window, now), spec?.limit), counter])
        }
      }
    }
    await Promise.all(shardsOf(ledger, tenant).map(addShard))
  }
  return ranks
}

/** The first `count` of those that follow `after`. Sorting them all would hold up calls. */
function leading(ranks: readonly Rank[], count: number, after?: Rank): Rank[] {
  const best: Rank[] = []
  const trim = (): void => void best.sort(compare).splice(count)
  let last: Rank | undefined
  for (const rank of ranks) {
    if (!isAfter(rank, after) || (last !== undefined && isAfter(rank, last))) continue
    if (best.push(rank) < 2 * count) continue
    trim()
    last = best.at(-1)
  }
  trim()
  return best
}

/** Lets the follower catch up, unless that would be costly. */
export function freshen(
  core: Core,
  totals: Totals,
  tenant: string | undefined,
): Promise<Standing<TotalsState>[]> {
  return Promise.all(shardsOf(core.ledger, tenant).map((shard) => totals.catchUp(shard, PATIENCE_MS, true)))
}

/** Keys that read zero come last, and only `withIdle`. */
export async function fullestKeys(
  core: Core,
  names: readonly string[],
  { tenant, limit, cursor }: PageRequest,
  { starts = '', withIdle = false }: { starts?: string | undefined; withIdle?: boolean } = {},
): Promise<Page<MeterItem>> {
  const after = readCursor(cursor, RANK)
  const narrowed = `/${keyStart(starts)}`
  const candidates = (await candidatesOf(core, names, tenant)).filter(
    ([share, used, counter]) =>
      (withIdle || used > 0 || share === Number.MAX_VALUE) && (starts === '' || counter.includes(narrowed)),
  )
  let found: { rank: Rank; item: MeterItem }[] = []
  let next = leading(candidates, limit + 1)
  while (next[0] !== undefined && isAfter(found[limit]?.rank ?? LAST, next[0])) {
    const counters = next.map(([, , counter]) => counter)
    for (const [place, item] of (await readMeters(core, counters)).entries()) {
      const rank: Rank = [...fullness(item.used, item.limit), counters[place] as string]
      if (isAfter(rank, after) && (withIdle || item.used > 0 || item.overridden || item.top_up))
        found.push({ rank, item })
    }
    found = found.sort((a, b) => compare(a.rank, b.rank)).slice(0, limit + 1)
    next = leading(candidates, READ_AT_ONCE, next.at(-1))
  }
  return {
    items: found.slice(0, limit).map(({ item }) => item),
    next: found.length > limit ? writeCursor(found[limit - 1]?.rank) : null,
  }
}

export interface MeterSummary extends MeterSpec {
  readonly name: string
  /** The fullest. */
  readonly keys: readonly MeterItem[]
  readonly more: boolean
}

export async function summarizeMeters(
  core: Core,
  names: readonly string[],
  { tenant, limit, cursor }: PageRequest,
): Promise<Page<MeterSummary>> {
  const { meters } = core.bundle().source
  const page = await listKeys([knownKeys(names)], [''], { limit: Math.min(limit, SUMMARY_METERS), cursor })
  const summarize = async (name: string): Promise<MeterSummary> => {
    const { items, next } = await fullestKeys(core, [name], { tenant, limit: SUMMARY_KEYS })
    return { name, ...(meters[name] as MeterSpec), keys: items, more: next !== null }
  }
  return { items: await Promise.all(page.items.map(summarize)), next: page.next }
}
