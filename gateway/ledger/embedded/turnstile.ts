// Opening an LMDB file sets its count of commits to what the opener read a moment before, under no lock. If another
// process committed meanwhile, the next writer undoes that commit (lmdb 3.5; LMDB's ITS#9496). So opening and committing
// both take the write lock of a second file, which stays empty. Unlike a lock file, it is freed if its holder is killed.

import { writeSync } from 'node:fs'
import type { RootDatabase } from 'lmdb'

export const TURNSTILE_FILE = 'turnstile.mdb'

let lastTurn: Promise<unknown> = Promise.resolve()

/** To exit during a turn would hang on lmdb's thread, with the lock that every other process needs. */
function die(): void {
  try {
    writeSync(2, 'Ending by force, since a commit to the embedded ledger is under way.\n')
  } finally {
    process.kill(process.pid, 'SIGKILL')
    // A container's first process does not get a signal from itself.
    process.abort()
  }
}

/** Resolves when the turns that were asked for so far are over. */
export const turnsEnded = (): Promise<unknown> => lastTurn

/**
 * One turn at a time. lmdb would join overlapping ones, so that a busy process never let go. And each takes a thread
 * of the pool, while its commit needs another.
 */
export function through<Result>(turnstile: RootDatabase, commit: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    lastTurn = lastTurn.then(async () => {
      process.prependListener('exit', die)
      try {
        await turnstile.transaction(() => commit().then(resolve, reject))
      } catch (error) {
        reject(error)
      }
      process.off('exit', die)
    })
  })
}
