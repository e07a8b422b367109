// What a step is planned on. It may be old or incomplete: the step's guards find that out.

import { NOTHING, type Reading, type StoredRecord } from '../model/step.ts'

export type KnownRecord = Pick<StoredRecord, 'version' | 'seq' | 'value'>

export interface View {
  record(key: string): KnownRecord | undefined
  reading(counter: string): Reading
}

/** The state as a journal entry, or an applied step, found it. */
export function recordedView(
  seen: readonly (readonly [key: string, state: string])[],
  counters: readonly string[],
  readings: readonly Reading[],
): View {
  const records = new Map(seen.map(([key, value]) => [key, { version: 'recorded', seq: 0, value }]))
  return {
    record: (key) => records.get(key),
    reading: (counter) => readings[counters.indexOf(counter)] ?? NOTHING,
  }
}

// A state record is one line of JSON, which decisions read and the journal repeats. A second line, the annex,
// may hold what is only for people, such as a fact's history.

export function stateText({ value }: Pick<StoredRecord, 'value'>): string {
  const end = value.indexOf('\n')
  return end === -1 ? value : value.slice(0, end)
}

const parsed = new WeakMap<object, unknown>()

export function stateOf<State>(record: Pick<StoredRecord, 'value'> | undefined): State | undefined {
  if (record === undefined) return undefined
  if (!parsed.has(record)) parsed.set(record, JSON.parse(stateText(record)))
  return parsed.get(record) as State
}

export function annexOf<Annex>(record: Pick<StoredRecord, 'value'> | undefined): Annex | undefined {
  const start = record?.value.indexOf('\n') ?? -1
  return record === undefined || start === -1 ? undefined : JSON.parse(record.value.slice(start + 1))
}
