import { setTimeout as delay, setImmediate as immediate } from 'node:timers/promises'
import { randomHex } from '../model/random.ts'

/** All the time and chance that the gate uses, so that a simulation can replay a run from its seed. */
export interface Runtime {
  /** Milliseconds since any fixed moment. Only the ledger knows the date. */
  monotonic(): number
  /** Ends early, and without an error, when the signal fires. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>
  endOfTurn(): Promise<void>
  /** From 0 up to 1. */
  random(): number
  /** For ids and secrets. */
  hex(digits: number): string
}

let turn: Promise<void> | undefined

/**
 * Resolves for all who wait together, once the event loop has read what its sockets hold. Calls that run the same
 * code one after another find it in the processor's cache, and their steps leave in one batch.
 * The turn lasts until the promises that it set off have run, so a call may ask again and not lose a turn.
 */
export function endOfTurn(): Promise<void> {
  turn ??= immediate().then(() => {
    process.nextTick(() => {
      turn = undefined
    })
  })
  return turn
}

export const systemRuntime: Runtime = {
  monotonic: () => performance.now(),
  sleep: (ms, signal) => delay(ms, undefined, { signal }).catch(() => {}),
  endOfTurn,
  random: Math.random,
  hex: randomHex,
}
