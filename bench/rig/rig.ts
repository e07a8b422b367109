import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Child } from './child.ts'

// scripts/bench.mjs bundles this file into BUILD/bench/main.js, beside a fresh build of the gateway.
const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url))
export const CLI = beside('../cli/main.js')
export const BASELINE_SERVER = beside('baselines/server.js')
export const inCheckout = (path: string): string => join(beside('../..'), path)

export const KEY_PREFIX = randomBytes(16).toString('hex')

const scratch = mkdtempSync(join(tmpdir(), 'holdgate-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }))

/** The programs and folders of one experiment. */
export class Rig {
  readonly #cleanups: (() => unknown)[] = []

  /** Runs an experiment, then stops and deletes all that it made. */
  static async run<T>(experiment: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig()
    try {
      return await experiment(rig)
    } finally {
      for (const cleanup of rig.#cleanups.reverse()) await cleanup()
    }
  }

  atEnd(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  folder(): string {
    const folder = mkdtempSync(join(scratch, 'run-'))
    this.atEnd(() => rmSync(folder, { recursive: true, force: true }))
    return folder
  }

  start(program: string, args: readonly string[], env?: Record<string, string>): Child {
    const child = new Child(program, args, env)
    this.atEnd(() => child.stop())
    return child
  }
}
