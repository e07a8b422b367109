// What a step leaves on its records and its entry, in every store: `id,seq,at[,committed,held]…`.

import type { Reading, StoredEntry, StoredRecord } from '../model/step.ts'

export interface Stamp {
  readonly step: string
  readonly seq: number
  readonly at: number
  readonly readings: readonly Reading[]
}

export function encodeStamp(step: string, seq: number, at: number, readings: readonly Reading[]): string {
  let text = `${step},${seq},${at}`
  for (const { committed, held } of readings) text += `,${committed},${held}`
  return text
}

export function decodeStamp(text: string): Stamp {
  const fields = text.split(',')
  const readings: Reading[] = []
  for (let field = 3; field < fields.length; field += 2) {
    readings.push({ committed: Number(fields[field]), held: Number(fields[field + 1]) })
  }
  return { step: fields[0] as string, seq: Number(fields[1]), at: Number(fields[2]), readings }
}

/** A record is its stamp, a line feed, and its value. */
export function decodeRecord(text: string): StoredRecord {
  const end = text.indexOf('\n')
  const { step, seq, at, readings } = decodeStamp(text.slice(0, end))
  return { version: step, seq, at, readings, value: text.slice(end + 1) }
}

export function decodeStoredEntry(text: string): StoredEntry {
  const { version, value, ...stamp } = decodeRecord(text)
  return { ...stamp, step: version, entry: value }
}
