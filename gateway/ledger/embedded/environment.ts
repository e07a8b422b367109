import { accessSync, constants, existsSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { open, type RootDatabase } from 'lmdb'
import type { Storage } from '../local/storage.ts'

const FILE = 'ledger.mdb'

/** Plain UTF-8, so that LMDB's order is the one that Redis has. */
const utf8Keys = {
  writeKey: (key: string, target: Buffer, start: number): number => start + target.write(key, start),
  readKey: (source: Buffer, start: number, end: number): string => source.toString('utf8', start, end),
}

/** One namespace in one folder's LMDB file. */
export interface Environment {
  readonly storage: Storage
  /** Makes the next reads see every commit so far, other processes' included. */
  refresh(): void
  /** Runs `work` under the lock that all processes share. If it throws, nothing that it wrote stays. */
  transact<Result>(work: () => Result): Promise<Result>
  /** Resolves when every commit so far is on the disk. */
  flushed(): PromiseLike<unknown>
  close(): Promise<void>
}

// Two handles on one file in one thread can deadlock, each waiting for the lock that the other holds.
const roots = new Map<string, { readonly root: RootDatabase; users: number }>()

function writableFile(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  accessSync(folder, constants.W_OK)
  const path = join(realpathSync(folder), FILE)
  if (existsSync(path)) accessSync(path, constants.R_OK | constants.W_OK)
  return path
}

export function openEnvironment(folder: string, namespace: string): Environment {
  const path = writableFile(folder)
  const shared = roots.get(path) ?? { root: open({ path, maxDbs: 64 }), users: 0 }
  roots.set(path, shared)
  const options = { name: namespace, encoding: 'string', keyEncoder: utf8Keys } as const
  const db = shared.root.openDB<string, string>(options)
  shared.users += 1
  return {
    storage: {
      get: (key) => db.get(key),
      put: (key, value) => db.putSync(key, value),
      remove: (key) => db.removeSync(key),
      // Without an `end`, even an undefined one, a reverse range would give our encoder a key that is not text.
      scan: (start, reverse) =>
        db.getRange({ start, end: undefined, reverse }).map(({ key, value }) => [key, value] as const),
    },
    refresh: () => db.resetReadTxn(),
    transact: (work) => db.childTransaction(work),
    flushed: () => db.flushed,
    async close() {
      shared.users -= 1
      if (shared.users > 0) return
      roots.delete(path)
      await shared.root.close()
    },
  }
}
