// Polls, because change events get lost when a file is replaced, a link is swapped or the folder is a mount.

import { fingerprint } from '../config/fingerprint.ts'

const POLL_MS = 250
const RETRY_MS = 2000

export class WatchedFiles {
  readonly #read = new Map<string, string>()
  #timer: NodeJS.Timeout | undefined

  /** `found` is from just before the file was read, so that no change can slip between the reading and the watch. */
  note(file: string, found: string): void {
    this.#read.set(file, found)
  }

  /** Calls `onChange` once changed files have stopped changing, and again for as long as it answers `retry`. */
  watch(onChange: () => Promise<'done' | 'retry'>): void {
    let previous = ''
    let isOwed = false
    const poll = async (): Promise<void> => {
      const seen = [...this.#read.keys()].map(fingerprint).join('\n')
      if (seen === previous && (isOwed || seen !== [...this.#read.values()].join('\n'))) {
        // Also those that the configuration no longer names, or they would look changed for ever.
        for (const file of this.#read.keys()) this.note(file, fingerprint(file))
        isOwed = (await onChange()) === 'retry'
      }
      previous = seen
      if (this.#timer !== undefined) this.#timer = setTimeout(poll, isOwed ? RETRY_MS : POLL_MS).unref()
    }
    this.#timer = setTimeout(poll, POLL_MS).unref()
  }

  stop(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }
}
