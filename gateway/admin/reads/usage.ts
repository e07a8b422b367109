// Use over time, drawn from the readings in the journal. A long stretch is sampled, so the cost is bounded.

import { isoTime } from '../../http/call-json.ts'
import type { Ledger } from '../../ledger/ledger.ts'
import type { JournalEntry } from '../../model/journal.ts'
import { decodeEntry } from '../../model/journal-codec.ts'
import { parseKeyedKey } from '../../model/keys.ts'
import { NOTHING, type StoredEntry } from '../../model/step.ts'
import { changeOf } from './journal.ts'
import { shardsOf } from './page.ts'

const SAMPLES = 50
const ENTRIES_PER_SAMPLE = 20
const POINTS_PER_SERIES = 120
const MOST_SERIES = 200

export type UsagePoint = readonly [at: number, committed: number, held: number]

export interface UsageSeries {
  readonly meter: string
  readonly tenant: string
  readonly key: readonly string[]
  readonly points: readonly UsagePoint[]
}

export interface Usage {
  readonly from: string
  readonly until: string
  readonly sampled: boolean
  readonly items: readonly UsageSeries[]
}

export interface UsageQuery {
  readonly tenant: string | undefined
  readonly since: number
  readonly until: number
  readonly accepts: (counter: string) => boolean
}

/** The position before the first entry at or after `since`. Positions have no gaps, and times never fall. */
async function positionBefore(
  ledger: Ledger,
  shard: number,
  since: number,
  low: number,
  high: number,
): Promise<number> {
  // The first try is the oldest entry, since a journal often starts within the period.
  for (let middle = low; low < high; middle = Math.floor((low + high) / 2)) {
    const [entry] = await ledger.journal(shard, { after: middle, limit: 1 })
    if (entry === undefined || entry.at >= since) high = middle
    else low = middle + 1
  }
  return low
}

async function sample(
  ledger: Ledger,
  shard: number,
  since: number,
): Promise<{ entries: StoredEntry[]; sampled: boolean }> {
  const { first, last } = await ledger.head(shard)
  const start = await positionBefore(ledger, shard, since, first - 1, last)
  const whole = SAMPLES * ENTRIES_PER_SAMPLE
  if (last - start <= whole) {
    return { entries: await ledger.journal(shard, { after: start, limit: whole }), sampled: false }
  }
  const stride = (last - start - ENTRIES_PER_SAMPLE) / (SAMPLES - 1)
  const samples = Array.from({ length: SAMPLES }, (_, at) =>
    ledger.journal(shard, { after: start + Math.round(at * stride), limit: ENTRIES_PER_SAMPLE }),
  )
  return { entries: (await Promise.all(samples)).flat(), sampled: true }
}

function pointAfter(entry: JournalEntry, counter: number): UsagePoint {
  const { committed, held } = entry.readings[counter] ?? NOTHING
  const { hold, book } = changeOf(entry, counter)
  return [entry.at, Math.max(0, committed + book), Math.max(0, held + hold)]
}

export async function readUsage(
  ledger: Ledger,
  { tenant, since, until, accepts }: UsageQuery,
): Promise<Usage> {
  const shards = await Promise.all(shardsOf(ledger, tenant).map((shard) => sample(ledger, shard, since)))
  const from = Math.min(until, ...shards.map(({ entries }) => entries[0]?.at ?? since))
  const slotMs = Math.max(1, (until - from) / POINTS_PER_SERIES)
  const slotsByCounter = new Map<string, Map<number, UsagePoint>>()
  for (const entry of shards.flatMap(({ entries }) => entries.map(decodeEntry))) {
    for (const [place, counter] of entry.counters.entries()) {
      if (!accepts(counter)) continue
      const slots = slotsByCounter.get(counter) ?? new Map<number, UsagePoint>()
      slotsByCounter.set(counter, slots.set(Math.floor((entry.at - from) / slotMs), pointAfter(entry, place)))
    }
  }
  const busiest = [...slotsByCounter].sort(([, a], [, b]) => b.size - a.size).slice(0, MOST_SERIES)
  const items = busiest.map(([counter, slots]): UsageSeries => {
    const { name, tenant, key } = parseKeyedKey(counter)
    return { meter: name, tenant, key, points: [...slots.values()] }
  })
  return { from: isoTime(from), until: isoTime(until), sampled: shards.some(({ sampled }) => sampled), items }
}
