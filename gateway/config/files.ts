import { readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, relative, resolve, sep } from 'node:path'
import { suggest } from '../model/suggest.ts'
import { fingerprint } from './fingerprint.ts'
import type { Path, Problems } from './problems.ts'
import { causeOf, readTextFile } from './text-file.ts'

export type OnRead = (file: string, fingerprint: string) => void

/** Reads the files that a configuration names, and remembers which they were. */
export class Files {
  readonly touched = new Map<string, string>()
  readonly #folder: string
  readonly #problems: Problems
  readonly #onRead: OnRead | undefined
  readonly #found = new Set<string>()

  constructor(mainFile: string, problems: Problems, onRead?: OnRead) {
    this.#folder = dirname(mainFile)
    this.#problems = problems
    this.#onRead = onRead
  }

  /** Relative to the main file's folder, with forward slashes. */
  nameOf(file: string): string {
    return relative(this.#folder, file).replaceAll(sep, '/')
  }

  /** `path` is where the configuration names the file. */
  read(file: string, path: Path): string | undefined {
    return this.#attempt(file, path, () => readTextFile(file))
  }

  /** The file itself, or the matching files under a folder in order of name. Each is found only once. */
  find(place: string, extension: RegExp, path: Path): string[] {
    const found = this.#attempt(place, path, () => {
      const identity = `${extension} ${realpathSync(place)}`
      if (this.#found.has(identity)) return []
      this.#found.add(identity)
      if (!statSync(place).isDirectory()) return [place]
      // Hidden names are editors' scraps, and the versions that Kubernetes keeps behind its links.
      const names = readdirSync(place).filter((name) => !name.startsWith('.'))
      return names.sort().flatMap((name) => {
        const entry = join(place, name)
        const wanted = extension.test(name) || statSync(entry, { throwIfNoEntry: false })?.isDirectory()
        return wanted ? this.find(entry, extension, path) : []
      })
    })
    return found ?? []
  }

  #attempt<T>(file: string, path: Path, work: () => T): T | undefined {
    if (!this.touched.has(file)) {
      const found = fingerprint(file)
      this.touched.set(file, found)
      this.#onRead?.(file, found)
    }
    try {
      return work()
    } catch (error) {
      const name = path.length === 0 ? file : this.nameOf(file)
      this.#problems.error(path, `Cannot read ${name}: ${causeOf(error)}.`, nearbyName(file, path))
      return undefined
    }
  }
}

/** Takes Windows separators on every system. */
export function resolveWritten(folder: string, written: string): string {
  return resolve(folder, written.replaceAll('\\', '/'))
}

function nearbyName(file: string, path: Path): string | undefined {
  try {
    const names = readdirSync(dirname(file))
    if (names.includes(basename(file))) return undefined
    const suggestion = suggest(basename(file), names)
    if (suggestion?.startsWith('Did you mean')) return suggestion
  } catch {
    // Its folder is missing too.
  }
  return path.length === 0 ? 'Name another with --config, or start one with "holdgate init".' : undefined
}
