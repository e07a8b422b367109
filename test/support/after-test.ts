import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'

/** Cleans up when the running test ends. In `beforeAll` there is none, and the caller cleans up itself. */
export function afterTest(cleanUp: () => unknown) {
  try {
    onTestFinished(async () => {
      await cleanUp()
    })
  } catch {
    // No test is running.
  }
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
}

/** A new folder with these files. It goes when the test ends, or else with the run. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(process.env.HOLDGATE_TEST_TEMP as string, 'case-'))
  afterTest(() => rmSync(folder, { recursive: true, force: true }))
  writeFiles(folder, files)
  return folder
}
