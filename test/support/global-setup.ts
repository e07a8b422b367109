import { randomBytes } from 'node:crypto'
import { rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** Names this run's own build folder, which `builtCli` fills when a test first needs it. */
export default function setup() {
  const folder = fileURLToPath(new URL(`../../.build-${randomBytes(4).toString('hex')}`, import.meta.url))
  process.env.HOLDGATE_TEST_BUILD = folder
  return () => rmSync(folder, { recursive: true, force: true })
}
