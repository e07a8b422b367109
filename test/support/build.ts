import { execFileSync } from 'node:child_process'
import { existsSync, renameSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('../..', import.meta.url))

/** The path of the `holdgate` command, compiled once for each test run. */
export function builtCli(): string {
  const folder = process.env.HOLDGATE_TEST_BUILD
  if (folder === undefined) throw new Error('Run the tests with the vitest.config.ts of this project.')
  if (!existsSync(folder)) {
    // Workers may race here. Each builds apart, and the first to finish moves its build into place.
    const draft = `${folder}-${process.pid}`
    try {
      execFileSync(process.execPath, [join(root, 'scripts/build.mjs'), basename(draft), '--noCheck'])
      renameSync(draft, folder)
    } catch (error) {
      if (!existsSync(folder)) throw error
    } finally {
      rmSync(draft, { recursive: true, force: true })
    }
  }
  return join(folder, 'cli/main.js')
}
