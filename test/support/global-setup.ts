import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** Gives this run its own scratch folder, and a build folder that `builtCli` fills when a test first needs it. */
export default function setup() {
  const build = fileURLToPath(new URL(`../../.build-${randomBytes(4).toString('hex')}`, import.meta.url))
  const temp = mkdtempSync(join(tmpdir(), 'holdgate-test-'))
  process.env.HOLDGATE_TEST_BUILD = build
  process.env.HOLDGATE_TEST_TEMP = temp
  return () => {
    for (const folder of [build, temp]) rmSync(folder, { recursive: true, force: true })
  }
}
