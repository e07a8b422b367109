// One generation of the bundle as the ledger stores it, with what must be remembered of the earlier ones.

import { createHash } from 'node:crypto'
import { canonicalJson } from '../arguments/json.ts'
import { fingerprintOf, keysOf } from '../identity/keyring.ts'
import { type BundleSource, type MeterSpec, named } from '../model/bundle-source.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { digestOf } from '../model/digest.ts'
import { isMap, type JsonObject } from '../model/json.ts'
import { atOnce, type Pausable } from '../model/pausable.ts'
import { misorderedNames } from './renames.ts'

const REMEMBERED_HASHES = 1000
const SHAPE_KEYS = ['per', 'window', 'counts', 'distinct', 'money'] as const

type MeterShape = Pick<MeterSpec, (typeof SHAPE_KEYS)[number]>

export interface Generation {
  readonly generation: number
  readonly hash: string
  readonly source: BundleSource
  /** Fingerprints of every key that was ever removed or replaced. */
  readonly dead: readonly string[]
  /** Hashes of the bundles before it, newest first. */
  readonly superseded: readonly string[]
  /** How every meter ever published counts. A removed meter's counters may still be there. */
  readonly shapes: Readonly<Record<string, MeterShape>>
}

const canonical = (value: unknown): string => canonicalJson(value as JsonObject)

export function hashOf(source: BundleSource): string {
  return atOnce(hashing(source)).hash
}

/** The digest of the source's canonical JSON, taken one agent or tool at a time, and that text's length. */
export function* hashing(source: BundleSource): Pausable<{ hash: string; characters: number }> {
  const hash = createHash('sha256')
  let characters = 0
  for (const part of canonicalInParts(source, 2)) {
    hash.update(part)
    characters += part.length
    yield
  }
  return { hash: digestOf(hash), characters }
}

function* canonicalInParts(value: unknown, levels: number): Generator<string, void> {
  if (levels === 0 || !isMap(value)) return yield canonical(value)
  const keys = Object.keys(value).filter((key) => value[key] !== undefined)
  yield '{'
  for (const [place, key] of keys.sort().entries()) {
    yield `${place === 0 ? '' : ','}${JSON.stringify(key)}:`
    yield* canonicalInParts(value[key], levels - 1)
  }
  yield '}'
}

function fingerprints({ agents, operators }: BundleSource): string[] {
  return [...Object.values(agents).flatMap(keysOf), ...Object.values(operators)]
    .map(fingerprintOf)
    .filter(Boolean)
}

function reshapedMeters(source: BundleSource, shapes: Generation['shapes']): Diagnostic[] {
  return Object.entries(source.meters).flatMap(([name, meter]) => {
    const shape = named(shapes, name)
    // A meter that had no `money` may be given it, which only says what it has been counting.
    const changed = SHAPE_KEYS.filter(
      (key) => shape?.[key] !== undefined && canonical(shape[key]) !== canonical(meter[key] ?? null),
    )
    return changed.map((key) => ({
      path: ['meters', name, key],
      message: `The ledger has counted ${name} with another ${key === 'window' ? 'window or time zone' : key}: ${canonical(shape?.[key])}.`,
      suggestion: 'Give the changed meter a new name. It starts from zero.',
    }))
  })
}

/** Throws ConfigError if a meter would count differently under its old name, or a tool's keys would move. */
export function nextGeneration(
  previous: Generation | undefined,
  source: BundleSource,
  hash: string,
): Generation {
  const mistakes = previous
    ? [...reshapedMeters(source, previous.shapes), ...misorderedNames(previous.source, source)]
    : []
  if (mistakes.length > 0) throw new ConfigError(mistakes)
  const kept = new Set(fingerprints(source))
  const removed = previous === undefined ? [] : fingerprints(previous.source).filter((key) => !kept.has(key))
  const earlier = previous === undefined ? [] : [previous.hash, ...previous.superseded]
  const shapes = Object.entries(source.meters).map(
    ([name, { per, window, counts, distinct, money }]) =>
      [name, { per, window, counts, distinct, money }] as const,
  )
  return {
    generation: (previous?.generation ?? 0) + 1,
    hash,
    source,
    dead: [...new Set([...(previous?.dead ?? []), ...removed])],
    superseded: earlier.filter((other) => other !== hash).slice(0, REMEMBERED_HASHES),
    shapes: { ...previous?.shapes, ...Object.fromEntries(shapes) },
  }
}
