import { accessSync, constants, existsSync, mkdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as lmdb from 'lmdb'
import type { Storage } from '../local/storage.ts'
import { storeError } from '../opening.ts'
import { TURNSTILE_FILE, through, turnsEnded } from './turnstile.ts'

const FILE = 'ledger.mdb'
const READ_ONLY = 0x20000

/** Plain UTF-8, so that LMDB's order is the one that Redis has. */
const utf8Keys = {
  writeKey: (key: string, target: Buffer, start: number): number => start + target.write(key, start),
  readKey: (source: Buffer, start: number, end: number): string => source.toString('utf8', start, end),
}

/** One namespace in one folder's LMDB file. */
export interface Environment {
  readonly storage: Storage
  /** What is committed now, unchanged until `end`. Meanwhile the file cannot use its free pages again. */
  snapshot(): Pick<Storage, 'get' | 'scan'> & { end(): void }
  /** Makes the next reads see every commit so far, other processes' included. */
  refresh(): void
  /** Runs `work` under the lock that all processes share. If it throws, nothing that it wrote stays. */
  transact<Result>(work: () => Result): Promise<Result>
  /** Resolves when every commit so far is on the disk. It never does if the latest one fails. */
  flushed(): PromiseLike<unknown>
  close(): Promise<void>
}

class SameProcessId extends Error {}

interface NativeLmdb {
  readonly nativeAddon: { readonly Txn: new (environment: unknown, flags: number) => { abort(): void } }
}

interface Files {
  readonly root: lmdb.RootDatabase
  readonly turnstile: lmdb.RootDatabase
  users: number
}

// Two handles on one file in one thread can deadlock, each waiting for the lock that the other holds.
const roots = new Map<string, Files>()

function writableFile(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  accessSync(folder, constants.W_OK)
  const path = join(realpathSync(folder), FILE)
  if (existsSync(path)) accessSync(path, constants.R_OK | constants.W_OK)
  return path
}

/** LMDB tells readers apart by process id. lmdb's own first read would try for 20 s, and name no cause. */
function assertOwnProcessId(root: lmdb.RootDatabase): void {
  const { Txn } = (lmdb as unknown as NativeLmdb).nativeAddon
  try {
    new Txn((root as { env?: unknown }).env, READ_ONLY).abort()
  } catch (error) {
    if (!/temporarily unavailable/i.test((error as Error).message)) throw error
    throw new SameProcessId(`a process in another container has it open under the same id, ${process.pid}`)
  }
}

function openRoot(path: string): lmdb.RootDatabase {
  // With batching, lmdb makes a promise of its own for each commit, and nothing hears if that is rejected.
  const root = lmdb.open({ path, maxDbs: 64, eventTurnBatching: false })
  try {
    assertOwnProcessId(root)
  } catch (error) {
    void root.close()
    throw error
  }
  return root
}

function openFiles(path: string): Files {
  const turnstile = openRoot(join(dirname(path), TURNSTILE_FILE))
  try {
    return { root: turnstile.transactionSync(() => openRoot(path)), turnstile, users: 0 }
  } catch (error) {
    void turnstile.close()
    throw error
  }
}

function openEnvironment(folder: string, namespace: string): Environment {
  const path = writableFile(folder)
  const shared = roots.get(path) ?? openFiles(path)
  roots.set(path, shared)
  const options = { name: namespace, encoding: 'string', keyEncoder: utf8Keys } as const
  // The first use of a namespace is a commit too.
  const db = shared.turnstile.transactionSync(() => shared.root.openDB<string, string>(options))
  shared.users += 1
  const reading = (transaction?: lmdb.Transaction): Pick<Storage, 'get' | 'scan'> => ({
    get: (key) => db.get(key, transaction && { transaction }),
    // Without an `end`, even an undefined one, a reverse range would give our encoder a key that is not text.
    scan: (start, reverse) =>
      db
        .getRange({ start, end: undefined, reverse, transaction })
        .map(({ key, value }) => [key, value] as const),
  })
  return {
    storage: {
      ...reading(),
      put: (key, value) => db.putSync(key, value),
      remove: (key) => db.removeSync(key),
    },
    snapshot() {
      db.resetReadTxn()
      const transaction = db.useReadTransaction()
      return { ...reading(transaction), end: () => transaction.done() }
    },
    refresh: () => db.resetReadTxn(),
    transact: (work) => through(shared.turnstile, () => db.childTransaction(work)),
    flushed: () => db.flushed,
    async close() {
      await turnsEnded()
      shared.users -= 1
      if (shared.users > 0) return
      roots.delete(path)
      await shared.turnstile.close()
      // Closing waits for the latest commit's flush, which never comes if it failed. An empty commit cannot fail.
      await shared.root.transaction(() => {})
      await shared.root.close()
    },
  }
}

function hintFor(error: Error): string {
  if (error instanceof SameProcessId)
    return 'Stop that one first, give each container a ledger of its own, or share one in Redis.'
  // The last process to close a file takes its locks apart, even under one that is opening it.
  if (/No transaction to renew/.test(error.message))
    return 'Another process was closing it at that moment. Run this again.'
  return 'Name a folder on a local disk that this user can write, or a redis:// URL.'
}

/** Throws ConfigError. */
export function openFolder(folder: string, namespace: string): Environment {
  if (Number(process.env.UV_THREADPOOL_SIZE) < 2)
    throw storeError('The embedded ledger needs two threads to commit.', 'Raise or unset UV_THREADPOOL_SIZE.')
  try {
    return openEnvironment(folder, namespace)
  } catch (error) {
    throw storeError(
      `The ledger cannot be kept in ${folder}: ${(error as Error).message}.`,
      hintFor(error as Error),
    )
  }
}
