// Steps as lua/apply.lua takes them, and its results.

import type { Step, StepResult, StoredRecord } from '../../model/step.ts'
import { decodeRecord, decodeStamp } from '../stamp.ts'
import { placeInKeys } from './scripts.ts'
import { FIRST_OWN_ARGUMENT } from './shard.ts'

export type RawResult = string | [kind: 'repeated' | 'conflict', stamp: string, ...changed: (string | null)[]]

/** Where a key is in a list that has each once, counting from 1 as Lua does. */
function placeOf(places: Map<string, number>, key: string): number {
  const known = places.get(key)
  if (known !== undefined) return known
  places.set(key, places.size + 1)
  return places.size
}

/** An empty list would cost Lua a table. */
const orZero = <Item>(list: Item[]): Item[] | 0 => (list.length === 0 ? 0 : list)

export function encodeBatch(steps: readonly Step[]): string[] {
  const records = new Map<string, number>()
  const counters = new Map<string, number>()
  const args = ['']
  const placeText = (text: string | null | undefined): number =>
    typeof text === 'string' ? args.push(text) + FIRST_OWN_ARGUMENT - 1 : 0

  const rows = steps.map((step) => {
    const used = step.counters.map((key) => placeOf(counters, key))
    const versions: unknown[] = []
    for (const [key, version] of step.versions) versions.push(placeOf(records, key), version)
    const guards: unknown[] = []
    for (const { min, max, terms } of step.guards) {
      guards.push(min, max, terms.length)
      for (const { counter, committed, held } of terms) guards.push(used[counter], committed, held)
    }
    const moves: unknown[] = []
    for (const { counter, hold, book, leavesAt, rollingMs, tally } of step.moves) {
      moves.push(used[counter], hold, book, leavesAt, rollingMs, tally === undefined ? 0 : used[tally])
    }
    const writes: unknown[] = []
    for (const { key, value, listed } of step.writes) {
      writes.push(placeOf(records, key), placeText(value), listed ? 1 : 0)
    }
    const indexes: unknown[] = []
    for (const { index, key, due } of step.indexes) indexes.push(placeInKeys(index), key, `${due ?? ''}`)
    const lists = [versions, used, guards, moves, writes, indexes].map(orZero)
    return [step.id, step.from, step.until, placeText(step.entry), ...lists]
  })
  args[0] = JSON.stringify([[...records.keys()], [...counters.keys()], rows])
  return args
}

export const decodeOptionalRecord = (stored: string | null | undefined): StoredRecord | undefined =>
  stored ? decodeRecord(stored) : undefined

export function decodeResult(raw: RawResult): StepResult {
  const isApplied = typeof raw === 'string'
  const { seq, at, readings } = decodeStamp(isApplied ? raw : raw[1])
  if (isApplied) return { kind: 'applied', seq, at, readings }
  if (raw[0] === 'repeated') return { kind: 'repeated', seq, at, readings }
  const changed: [string, StoredRecord | undefined][] = []
  for (let place = 2; place < raw.length; place += 2) {
    changed.push([raw[place] as string, decodeOptionalRecord(raw[place + 1])])
  }
  return { kind: 'conflict', at, readings, changed }
}
