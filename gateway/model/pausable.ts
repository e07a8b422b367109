/** Long work that yields wherever it can be put down. */
export type Pausable<Result> = Generator<void, Result>

/** A call needs half a dozen turns of the event loop, and may wait this long in each. */
const TURN_MS = 4
/** A piece seems longer than this only when the process was paused. */
const LONGEST_REST_MS = 1000

export function atOnce<Result>(work: Pausable<Result>): Result {
  let next = work.next()
  while (!next.done) next = work.next()
  return next.value
}

interface Clock {
  monotonic(): number
  sleep(ms: number): Promise<void>
}

/** Takes half of the time at most, so that the calls which one piece held up end before the next begins. */
export async function inTurns<Result>(work: Pausable<Result>, clock: Clock): Promise<Result> {
  let began = clock.monotonic()
  while (true) {
    const next = work.next()
    const tookMs = clock.monotonic() - began
    if (tookMs >= TURN_MS) {
      await clock.sleep(Math.min(tookMs, LONGEST_REST_MS))
      began = clock.monotonic()
    }
    if (next.done) return next.value
  }
}
