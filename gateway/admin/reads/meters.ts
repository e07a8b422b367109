import type { Core } from '../../gate/api.ts'
import { type MeterSpec, named } from '../../model/bundle-source.ts'
import { decodeEntry } from '../../model/journal-codec.ts'
import { keyedPrefix, overrideKey, parseKeyedKey } from '../../model/keys.ts'
import { type MeterItem, meterItem, overrideOf } from '../../state/meters.ts'
import { counterKeys, type KeySource, knownKeys, listKeys, readEach, recordKeys } from './keys.ts'
import { type Page, type PageRequest, shardsOf } from './page.ts'

const SUMMARY_METERS = 20
const SUMMARY_KEYS = 6
/** A summary chooses among this many of a meter's first keys, and as many of its latest used. */
const SUMMARY_CANDIDATES = 50
const RECENT_ENTRIES = 200

export interface MeterSummary extends MeterSpec {
  readonly name: string
  /** The fullest of those that were looked at. */
  readonly keys: readonly MeterItem[]
  readonly more: boolean
}

export async function readMeters(core: Core, counters: readonly string[]): Promise<MeterItem[]> {
  const { meters } = core.bundle().source
  const wanted = counters.map((counter) => ({
    ...parseKeyedKey(counter),
    counter,
    record: overrideKey(counter),
  }))
  return (await readEach(core.ledger, wanted)).map(([keyed, { counter, record, at }]) =>
    meterItem(keyed, named(meters, keyed.name), counter, overrideOf(record), at),
  )
}

/** A key with a limit of its own is listed even while nothing is counted for it. */
function listCounters(
  { ledger }: Core,
  prefixes: readonly string[],
  page: PageRequest,
): Promise<Page<string>> {
  const overrides = recordKeys(ledger, page.tenant)
  const overridden: KeySource = async ({ prefix, after, limit }) => {
    const keys = await overrides({ prefix: overrideKey(prefix), after: after && overrideKey(after), limit })
    return keys.map((key) => `m${key.slice(1)}`)
  }
  return listKeys([counterKeys(ledger, page.tenant), overridden], prefixes, page)
}

/** `starts` narrows a tenant's keys to those whose first value starts so. */
export async function listMeters(
  core: Core,
  names: readonly string[],
  page: PageRequest,
  starts?: string,
): Promise<Page<MeterItem>> {
  const narrowed = starts === undefined ? '' : JSON.stringify([starts.normalize('NFC')]).slice(0, -2)
  const prefixes = names.map((name) => keyedPrefix('m', name, page.tenant) + narrowed)
  const { items, next } = await listCounters(core, prefixes, page)
  return { items: await readMeters(core, items), next }
}

async function recentCounters({ ledger }: Core, tenant: string | undefined): Promise<string[]> {
  const query = { limit: RECENT_ENTRIES, reverse: true }
  const entries = await Promise.all(shardsOf(ledger, tenant).map((shard) => ledger.journal(shard, query)))
  const newestFirst = entries.flat().sort((a, b) => b.at - a.at)
  return [...new Set(newestFirst.flatMap((entry) => decodeEntry(entry).counters))]
}

function fullness({ used, limit }: MeterItem): number {
  return limit === null ? used : used / Math.max(1, limit)
}

/** Each meter with its fullest keys, at a cost that does not grow with their number. */
export async function summarizeMeters(
  core: Core,
  names: readonly string[],
  { tenant, limit, cursor }: PageRequest,
): Promise<Page<MeterSummary>> {
  const { meters } = core.bundle().source
  const page = await listKeys([knownKeys(names)], [''], { limit: Math.min(limit, SUMMARY_METERS), cursor })
  let recent: Promise<string[]> | undefined
  const summarize = async (name: string): Promise<MeterSummary> => {
    const prefix = keyedPrefix('m', name, tenant)
    const first = await listCounters(core, [prefix], { tenant, limit: SUMMARY_CANDIDATES })
    if (first.next !== null) recent ??= recentCounters(core, tenant)
    const latest = first.next === null ? [] : ((await recent) ?? []).filter((key) => key.startsWith(prefix))
    const keys = await readMeters(core, [
      ...new Set([...latest.slice(0, SUMMARY_CANDIDATES), ...first.items]),
    ])
    const fullest = keys.sort((a, b) => fullness(b) - fullness(a)).slice(0, SUMMARY_KEYS)
    return { name, ...(meters[name] as MeterSpec), keys: fullest, more: keys.length > SUMMARY_KEYS }
  }
  return { items: await Promise.all(page.items.map(summarize)), next: page.next }
}
