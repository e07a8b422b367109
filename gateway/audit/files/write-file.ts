import { open, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { randomHex } from '../../model/random.ts'

const CHUNK_CHARACTERS = 1 << 16

/** Files being written. A crash may leave one behind, and no reader looks at it. */
export const UNFINISHED = /^\.holdgate-[0-9a-f]+\.tmp$/

/** Joins lines, so that each write is worth its system call. */
export async function* inChunks(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let chunk = ''
  for await (const line of lines) {
    chunk += line
    if (chunk.length < CHUNK_CHARACTERS) continue
    yield chunk
    chunk = ''
  }
  if (chunk !== '') yield chunk
}

export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot open a folder, and journals renames itself.
  if (process.platform === 'win32') return
  const handle = await open(folder)
  await handle.sync().finally(() => handle.close())
}

/** The file appears whole and on disk, or not at all. Its name is asked for last, since it may hold a hash. */
export async function writeWholeFile(
  folder: string,
  name: () => string,
  lines: AsyncIterable<string> | Iterable<string>,
): Promise<void> {
  const unfinished = join(folder, `.holdgate-${randomHex(16)}.tmp`)
  const file = await open(unfinished, 'ax', 0o600)
  try {
    try {
      for await (const chunk of inChunks(lines)) await file.appendFile(chunk)
      await file.sync()
    } finally {
      await file.close()
    }
    await rename(unfinished, join(folder, name()))
  } finally {
    await rm(unfinished, { force: true })
  }
  await syncFolder(folder)
}
