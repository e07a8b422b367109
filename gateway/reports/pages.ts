// Totals are rows, spread by a hash over a fixed number of records. A round rewrites only the pages it changes,
// and a reader fetches many rows for the price of one record. A page is a line of rows, and then a line for each
// round that has added to it since it was last merged.

import { setImmediate as nextTurn } from 'node:timers/promises'
import type { ReadOwn } from '../ledger/follower.ts'
import type { Ledger } from '../ledger/ledger.ts'
import type { IndexWrite, RecordWrite, StoredRecord } from '../model/step.ts'

const PAGES = 64
const READ_AT_ONCE = 8
/** Redis serves nobody else while it writes a part. */
const PART_CHARACTERS = 500_000
const FIRST_LIST = 16
const LONGEST_LIST = 500
const LIST_CHARACTERS = 1 << 20
/** A page longer than this is merged only once its added lines are half as long as its first. */
const ALWAYS_MERGED_CHARACTERS = 4096

export type Rows<Row> = Map<string, Row>

export interface Table<Row> {
  /** Must leave both as they are. */
  merge(older: Row, newer: Row): Row
  /** Cuts a page down to its most rows. */
  bound(rows: Rows<Row>): void
}

/** FNV-1a. It is part of the stored format. */
export function pageOf(id: string): number {
  let hash = 0x811c9dc5
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193)
  return (hash >>> 16) % PAGES
}

export function rowsOf<Row>(page: string, table: Pick<Table<Row>, 'merge'>): Rows<Row> {
  const rows: Rows<Row> = new Map()
  for (const line of page.split('\n')) for (const [id, row] of JSON.parse(line)) addRow(rows, id, row, table)
  return rows
}

export function addRow<Row>(
  rows: Rows<Row>,
  id: string,
  row: Row,
  { merge }: Pick<Table<Row>, 'merge'>,
): void {
  const older = rows.get(id)
  rows.set(id, older === undefined ? row : merge(older, row))
}

/** Takes out all but the `most` rows that weigh most, and returns them. */
export function dropLightest<Row>(rows: Rows<Row>, most: number, weigh: (row: Row) => number): Row[] {
  if (rows.size <= most) return []
  const dropped = [...rows].sort((a, b) => weigh(b[1]) - weigh(a[1])).slice(most)
  for (const [id] of dropped) rows.delete(id)
  return dropped.map(([, row]) => row)
}

/** The listed records under a prefix, fetched in parts that keep neither Redis nor this process busy for long. */
export async function* recordsUnder(
  ledger: Ledger,
  shard: number,
  prefix: string,
  after?: string,
): AsyncGenerator<[key: string, record: StoredRecord]> {
  for (let limit = FIRST_LIST; ; ) {
    const part = await ledger.listRecords(shard, { prefix, after, limit })
    yield* part
    if (part.length < limit) return
    after = part.at(-1)?.[0]
    const characters = part.reduce((sum, [, { value }]) => sum + value.length, 1)
    limit = Math.min(LONGEST_LIST, limit * 4, Math.ceil((LIST_CHARACTERS * limit) / characters))
    await nextTurn()
  }
}

interface ChangedPage<Row> {
  readonly table: Table<Row>
  readonly rows: Rows<Row>
  readonly expiresAt: number | undefined
}

/** Merging takes time for every row, so doing it in every round would make many keys slow. */
function withChanges<Row>(page: string, { table, rows }: ChangedPage<Row>): string {
  if (page.length > ALWAYS_MERGED_CHARACTERS) {
    const longer = `${page}\n${JSON.stringify([...rows])}`
    const firstLineEnd = page.indexOf('\n')
    if (longer.length < 1.5 * (firstLineEnd === -1 ? page.length : firstLineEnd)) return longer
  }
  const all = rowsOf(page, table)
  for (const [id, row] of rows) addRow(all, id, row, table)
  table.bound(all)
  return JSON.stringify([...all])
}

export interface MergedPages {
  readonly writes: RecordWrite[]
  readonly indexes: IndexWrite[]
  /** The last page's key, if another part follows. */
  readonly moreAfter: string | undefined
}

/** What one round adds to the pages. */
export class PageChanges {
  readonly #pages = new Map<string, ChangedPage<unknown>>()

  add<Row>(table: Table<Row>, page: string, id: string, row: Row, expiresAt?: number): void {
    let changed = this.#pages.get(page)
    if (changed === undefined) {
      changed = { table, rows: new Map(), expiresAt }
      this.#pages.set(page, changed)
    }
    addRow(changed.rows, id, row, changed.table)
  }

  bound(): void {
    for (const { table, rows } of this.#pages.values()) table.bound(rows)
  }

  /** The changed pages whose keys come after `after`, in parts. */
  async *merged(read: ReadOwn, after = ''): AsyncGenerator<MergedPages> {
    const keys = [...this.#pages.keys()].filter((key) => key > after).sort()
    let part: Pick<MergedPages, 'writes' | 'indexes'> = { writes: [], indexes: [] }
    let characters = 0
    while (keys.length > 0) {
      const some = keys.splice(0, READ_AT_ONCE)
      const records = await read(some)
      for (const [place, key] of some.entries()) {
        const changed = this.#pages.get(key) as ChangedPage<unknown>
        const { expiresAt } = changed
        const isNew = records[place] === undefined
        const value = withChanges(records[place]?.value ?? '[]', changed)
        this.#pages.delete(key)
        characters += value.length
        part.writes.push({ key, value, listed: isNew })
        if (isNew && expiresAt !== undefined) part.indexes.push({ index: 'expiring', key, due: expiresAt })
      }
      if (characters >= PART_CHARACTERS && keys.length > 0) {
        yield { ...part, moreAfter: some.at(-1) }
        part = { writes: [], indexes: [] }
        characters = 0
      }
      await nextTurn()
    }
    yield { ...part, moreAfter: undefined }
  }
}
