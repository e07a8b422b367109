// Bundles in the ledger. Each shard has a small `bundle` record that decisions guard, and the latest
// generations beside it. A generation is written by one step with one id on every shard, so it has one version.

import type { Ledger } from '../ledger/ledger.ts'
import { BUNDLE_KEY, bundleSourceKey, NOTICE_KEY, NOTICE_SOURCE_KEY } from '../model/keys.ts'
import { atOnce, type Pausable } from '../model/pausable.ts'
import { type StoredSource, unpacking } from '../model/source-text.ts'
import { ABSENT } from '../model/step.ts'
import type { Draft } from '../state/draft.ts'
import type { Store } from '../state/store.ts'
import type { Generation } from './generation.ts'

/** Enough for explanations and audits to find the bundle of a decision whose `bundle` entry was trimmed. */
const KEPT_GENERATIONS = 50
const NOTICE_KEPT_MS = 30_000

export interface Pointer {
  readonly version: string
  readonly generation: number
  /** How long ago it was written. */
  readonly ageMs: number
  /** The version of a bundle that may follow soon. */
  readonly announced: string | undefined
}

export interface BundleText {
  readonly version: string
  readonly json: string
}

export interface StoredBundle extends BundleText {
  readonly contents: Generation
  /** As `json` has it. */
  readonly source: StoredSource
}

export function* parsingBundle(text: BundleText): Pausable<StoredBundle> {
  const stored: Generation = JSON.parse(text.json)
  return { ...text, source: stored.source, contents: { ...stored, source: yield* unpacking(stored.source) } }
}

export async function readPointer(store: Store, shard: number): Promise<Pointer> {
  const { at, records } = await store.read(shard, [BUNDLE_KEY, NOTICE_KEY])
  const [record, notice] = records
  return {
    version: record?.version ?? ABSENT,
    generation: Number(record?.value ?? 0),
    ageMs: at - (record?.at ?? Number.NEGATIVE_INFINITY),
    announced: notice?.value,
  }
}

export async function readGenerationText(
  ledger: Pick<Ledger, 'read'>,
  shard: number,
  generation: number,
): Promise<BundleText | undefined> {
  const [record] = (await ledger.read(shard, [bundleSourceKey(generation)], [])).records
  return record && { version: record.version, json: record.value }
}

export async function readGeneration(
  ledger: Pick<Ledger, 'read'>,
  shard: number,
  generation: number,
): Promise<StoredBundle | undefined> {
  const text = await readGenerationText(ledger, shard, generation)
  return text && atOnce(parsingBundle(text))
}

/** A notice is housekeeping: it lets gateways get ready, and no decision reads it. */
export async function writeNotice(store: Store, { version, json }: BundleText): Promise<void> {
  const draft = store.draft(0)
  draft.write(NOTICE_KEY, version)
  draft.write(NOTICE_SOURCE_KEY, json)
  for (const key of [NOTICE_KEY, NOTICE_SOURCE_KEY]) draft.index('expiring', key, draft.now + NOTICE_KEPT_MS)
  draft.mayBeForgotten()
  await store.apply(0, draft.toStep())
}

export async function readNotice(store: Store): Promise<BundleText | undefined> {
  const [notice, text] = (await store.read(0, [NOTICE_KEY, NOTICE_SOURCE_KEY])).records
  return notice && text && { version: notice.value, json: text.value }
}

/** False if the shard's bundle is no longer the one that it `replaces`. */
export async function writeBundle(
  store: Store,
  shard: number,
  { version, contents, source, json }: StoredBundle,
  replaces: string,
  sign?: (draft: Draft) => string,
): Promise<boolean> {
  const { generation, hash, dead } = contents
  const draft = store.draft(shard, version)
  draft.expect(BUNDLE_KEY, replaces)
  draft.write(BUNDLE_KEY, String(generation))
  draft.write(bundleSourceKey(generation), json)
  if (generation > KEPT_GENERATIONS) draft.write(bundleSourceKey(generation - KEPT_GENERATIONS), null)
  draft.journal('bundle', { by: sign?.(draft) }, { generation, hash, source, dead })
  return (await store.apply(shard, draft.toStep())).kind !== 'conflict'
}
