// A bundle's source as text that can be written and read between calls. The first line has all but the agents and
// tools, and each further line some of those. Packed, it is part of the stored format.

import { deflateSync, inflateSync } from 'node:zlib'
import type { BundleSource } from './bundle-source.ts'
import { atOnce, type Pausable } from './pausable.ts'

const SECTIONS = ['agents', 'tools'] as const
const MEMBERS_IN_A_LINE = 250

type Member = [name: string, spec: never]
type Line = [section: (typeof SECTIONS)[number], members: Member[]]

/** The ledger has a large one packed, since Redis serves nobody while it takes in megabytes. */
export type StoredSource = BundleSource | string

export function* writingSource(source: BundleSource): Pausable<string> {
  const lines = [JSON.stringify({ ...source, agents: {}, tools: {} })]
  for (const section of SECTIONS) {
    const members = Object.entries(source[section])
    for (let from = 0; from < members.length; from += MEMBERS_IN_A_LINE) {
      yield
      lines.push(JSON.stringify([section, members.slice(from, from + MEMBERS_IN_A_LINE)]))
    }
  }
  return lines.join('\n')
}

export function* readingSource(text: string): Pausable<BundleSource> {
  const [first = '', ...lines] = text.split('\n')
  const found = { agents: [] as Member[], tools: [] as Member[] }
  for (const line of lines) {
    yield
    const [section, members]: Line = JSON.parse(line)
    found[section].push(...members)
  }
  yield
  return {
    ...JSON.parse(first),
    agents: Object.fromEntries(found.agents),
    tools: Object.fromEntries(found.tools),
  }
}

export function* packing(source: BundleSource): Pausable<StoredSource> {
  const text = yield* writingSource(source)
  yield
  return deflateSync(text, { level: 1 }).toString('base64')
}

export function* unpacking(stored: StoredSource): Pausable<BundleSource> {
  if (typeof stored !== 'string') return stored
  return yield* readingSource(inflateSync(Buffer.from(stored, 'base64')).toString())
}

/** For a stored generation, or the `detail` of a `bundle` entry. */
export function unpacked<Holder extends { readonly source?: unknown }>(holder: Holder): Holder {
  return { ...holder, source: atOnce(unpacking(holder.source as StoredSource)) }
}
