// The journal as operators see it: in pages over all shards, without credentials or key hashes.

import { z } from 'zod'
import { parseJson } from '../../arguments/json.ts'
import { MAX_DEPTH } from '../../arguments/values.ts'
import { attributesSeen } from '../../audit/attributes.ts'
import { readGeneration } from '../../bundle/storage.ts'
import type { Core } from '../../gate/api.ts'
import { abridgementJson } from '../../http/call-json.ts'
import { payloadsOfPage } from '../../ledger/payloads.ts'
import type { BundleSource } from '../../model/bundle-source.ts'
import type { JournalEntry } from '../../model/journal.ts'
import { decodeEntry } from '../../model/journal-codec.ts'
import { parseKeyedKey } from '../../model/keys.ts'
import { withAllArgs } from '../../model/payload.ts'
import { namesOf } from '../../model/principal.ts'
import type { StoredEntry } from '../../model/step.ts'
import { granted } from '../request.ts'
import {
  type Page,
  type PageRequest,
  readCursor,
  SCAN_CHARACTERS,
  SCAN_LIMIT,
  shardsOf,
  writeCursor,
} from './page.ts'

const BATCH = 100

interface JournalSearch extends PageRequest {
  readonly newestFirst: boolean
  readonly accepts: (entry: JournalEntry) => boolean
}

/** What a step added to one of its counters. */
function changeOf({ moves }: JournalEntry, counter: number): { hold: number; book: number } {
  const own = moves.filter((move) => move.counter === counter)
  return {
    hold: own.reduce((sum, move) => sum + move.hold, 0),
    book: own.reduce((sum, move) => sum + move.book, 0),
  }
}

function metersOf(entry: JournalEntry): object[] {
  return entry.counters.flatMap((counter, at) => {
    if (!counter.startsWith('m/')) return []
    const { name, key } = parseKeyedKey(counter)
    return [{ meter: name, key, ...entry.readings[at], ...changeOf(entry, at) }]
  })
}

function entryJson(shard: number, entry: JournalEntry, source: BundleSource | undefined): object {
  const { seq, kind, tenant, agent, user, chain, trace, call, tool, by, judged, detail, events } = entry
  return {
    shard,
    seq,
    at: new Date(entry.at).toISOString(),
    kind,
    tenant,
    agent,
    user,
    chain,
    chain_names: namesOf(entry),
    attributes: attributesSeen(entry, source),
    trace,
    call,
    tool,
    by,
    generation: judged?.generation,
    args: judged && granted(parseJson(judged.args, MAX_DEPTH)),
    ...abridgementJson(judged?.abridged),
    rules: judged?.rules,
    code: judged?.code,
    shadow: judged?.shadow,
    meters: metersOf(entry),
    events,
    detail: kind === 'bundle' ? { generation: detail?.generation, hash: detail?.hash } : detail,
  }
}

/** Reads each earlier bundle once. Undefined for one that the ledger no longer keeps. */
function sourceReader(core: Core): (generation: number) => Promise<BundleSource | undefined> {
  const { generation: current, source } = core.bundle()
  const sources = new Map<number, BundleSource | undefined>([[current, source]])
  return async (generation) => {
    if (!sources.has(generation))
      sources.set(generation, (await readGeneration(core.ledger, 0, generation))?.contents.source)
    return sources.get(generation)
  }
}

/** One shard's entries, read ahead in batches. */
interface Reader {
  readonly shard: number
  ahead: StoredEntry[]
  isDone: boolean
}

export async function listJournal(
  core: Core,
  { tenant, limit, cursor, newestFirst, accepts }: JournalSearch,
): Promise<Page<object>> {
  const { ledger } = core
  const positions =
    readCursor(cursor, z.array(z.number().int().positive().nullable()).length(ledger.shards)) ??
    new Array<number | null>(ledger.shards).fill(null)
  const readers = shardsOf(ledger, tenant).map((shard): Reader => ({ shard, ahead: [], isDone: false }))
  const refill = async (reader: Reader): Promise<void> => {
    const after = positions[reader.shard] ?? undefined
    reader.ahead = await ledger.journal(reader.shard, { limit: BATCH, after, reverse: newestFirst })
    reader.isDone = reader.ahead.length < BATCH
  }
  const rank = ({ ahead: [first] }: Reader): number =>
    first === undefined ? Infinity : first.at * (newestFirst ? -1 : 1)
  const items: object[] = []
  const readPayload = payloadsOfPage(ledger)
  const sourceOf = sourceReader(core)
  let characters = 0

  for (let scanned = 0; ; scanned += 1) {
    await Promise.all(readers.filter(({ ahead, isDone }) => ahead.length === 0 && !isDone).map(refill))
    const { shard, ahead } = readers.reduce((best, reader) => (rank(reader) < rank(best) ? reader : best))
    const stored = ahead.shift()
    if (stored === undefined) return { items, next: null }
    if (items.length === limit || scanned === SCAN_LIMIT || characters >= SCAN_CHARACTERS) {
      return { items, next: writeCursor(positions) }
    }
    positions[shard] = stored.seq
    characters += stored.entry.length
    const entry = decodeEntry(stored)
    if ((tenant !== undefined && entry.tenant !== tenant) || !accepts(entry)) continue
    const judged = entry.judged && withAllArgs(entry.judged, await readPayload(shard, entry.judged.payload))
    items.push(entryJson(shard, { ...entry, judged }, judged && (await sourceOf(judged.generation))))
  }
}
