import { readdirSync, statSync } from 'node:fs'

/** Each file or folder, with its fingerprint from just before it was read. */
export type FilesAsRead = ReadonlyMap<string, string>

/** Follows links, so it changes when Kubernetes swaps the folder behind them. */
export function fingerprint(file: string): string {
  try {
    const stats = statSync(file)
    // A folder's own times move with every scrap that an editor leaves in it.
    if (stats.isDirectory())
      return readdirSync(file)
        .filter((name) => !name.startsWith('.'))
        .join('/')
    return `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`
  } catch {
    return 'unreadable'
  }
}

export function haveChanged(files: FilesAsRead): boolean {
  return [...files].some(([file, found]) => fingerprint(file) !== found)
}
