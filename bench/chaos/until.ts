import { setTimeout as sleep } from 'node:timers/promises'

const PATIENCE_MS = 120_000

/** A condition that throws, as when a server is down, is not met yet. */
export async function until(what: string, isMet: () => boolean | Promise<boolean>): Promise<void> {
  let cause: unknown
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    try {
      if (await isMet()) return
    } catch (error) {
      cause = error
    }
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause })
}
