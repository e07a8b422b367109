import { mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll } from 'vitest'
import { tempFolder } from '../support/after-test.ts'

export const INSTALL_MS = 600_000

/** For a whole file's installations. Left to the end of the run, deleting them would outlast its patience. */
export function installFolders() {
  const parent = tempFolder()
  afterAll(() => rm(parent, { recursive: true, force: true }), INSTALL_MS)
  return () => mkdtempSync(join(parent, 'install-'))
}
