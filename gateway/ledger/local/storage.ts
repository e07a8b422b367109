/** Text under text keys, in the order of the keys' UTF-8 bytes. */
export interface Storage {
  get(key: string): string | undefined
  put(key: string, value: string): void
  remove(key: string): void
  /** From this key on, itself included. Nothing may be written while a scan is open. */
  scan(from: string, reverse: boolean): Iterable<readonly [key: string, value: string]>
}

/** Each table's prefix. They are part of the stored format. */
export const TABLE = {
  meta: 'm',
  journal: 'j',
  records: 'r',
  listed: 'l',
  counters: 'c',
  /** Index and key, to the time at which the key is due. */
  dues: 'd',
  /** Index, time and key. */
  order: 'o',
} as const

export const SORTABLE_LENGTH = 16

/** A whole number as text of one length, whose order is the numbers' own. */
export function sortable(value: number): string {
  if (value >= 0) return value.toString(16).padStart(SORTABLE_LENGTH, '0')
  return `-${sortable(Number.MAX_SAFE_INTEGER + value).slice(1)}`
}
