import { setImmediate as nextTurn } from 'node:timers/promises'
import { readGeneration } from '../bundle/storage.ts'
import type { Ledger } from '../ledger/ledger.ts'
import type { JournalEntry, Judged } from '../model/journal.ts'
import { decodeEntry } from '../model/journal-codec.ts'
import { withAllArgs } from '../model/payload.ts'
import { unpacked } from '../model/source-text.ts'
import type { StoredEntry } from '../model/step.ts'
import type { Content, RecordedBundle } from './journal-items.ts'

const FIRST_PAGE = 16
const LARGEST_PAGE = 256
/** Pages shrink when entries are large, since arguments may be as long as a request's body. */
const PAGE_CHARACTERS = 4 << 20

function contentOf(shard: number, stored: StoredEntry): Content {
  try {
    const entry = decodeEntry(stored)
    return {
      type: 'entry',
      shard,
      entry: entry.kind === 'bundle' ? { ...entry, detail: unpacked({ ...entry.detail }) } : entry,
    }
  } catch {
    return { type: 'unreadable', shard, seq: stored.seq, text: stored.entry }
  }
}

async function withPayload(
  ledger: Ledger,
  shard: number,
  entry: JournalEntry,
  judged: Judged,
): Promise<Content> {
  const [record] = (await ledger.read(shard, [judged.payload as string], [])).records
  const whole = { ...withAllArgs(judged, record?.value), payload: undefined }
  return { type: 'entry', shard, entry: { ...entry, judged: whole } }
}

async function keptBundle(
  ledger: Ledger,
  shard: number,
  wanted: number,
): Promise<RecordedBundle | undefined> {
  const stored = await readGeneration(ledger, shard, wanted)
  if (stored === undefined) return undefined
  const { generation, hash, source, dead } = stored.contents
  return { generation, hash, source, dead }
}

/**
 * A shard's entries from `first` to `last`, with the arguments that payloads still have. It stops early if trimming
 * overtakes it, and goes on past any other gap.
 */
export async function* ledgerSpan(
  ledger: Ledger,
  shard: number,
  first: number,
  last: number,
): AsyncGenerator<Content> {
  let after = first - 1
  let limit = FIRST_PAGE
  let hasBundle = false
  while (after < last) {
    const page = await ledger.journal(shard, { after, limit: Math.min(limit, last - after) })
    if (page[0] === undefined) return
    if (page[0].seq > after + 1 && (await ledger.head(shard)).first > after + 1) return
    let characters = 0
    for (const stored of page) {
      if (stored.seq > last) return
      const content = contentOf(shard, stored)
      const entry = content.type === 'entry' ? content.entry : undefined
      if (!hasBundle && entry?.judged !== undefined) {
        const bundle = await keptBundle(ledger, shard, entry.judged.generation)
        if (bundle !== undefined) yield { type: 'bundle', shard, bundle }
      }
      hasBundle ||= entry?.judged !== undefined || entry?.kind === 'bundle'
      yield entry?.judged?.payload === undefined
        ? content
        : await withPayload(ledger, shard, entry, entry.judged)
      after = stored.seq
      characters += stored.entry.length
    }
    limit = Math.min(LARGEST_PAGE, Math.ceil((PAGE_CHARACTERS * page.length) / (characters + 1)))
    // The embedded ledger answers without I/O, and a gateway in this process must go on serving.
    await nextTurn()
  }
}
