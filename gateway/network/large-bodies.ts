// Hundreds of large requests or answers may arrive at once. They are worked on a few at a time, so that small calls pass between
// them. The queue belongs to the process, as its event loop does.

const BYTES_IN_A_TURN = 1 << 20
/** Node accepts one connection in each turn, so turns are kept short while some wait, but for no longer than this. */
const LONGEST_YIELD_MS = 100

const queue: { readonly bytes: number; readonly work: () => void }[] = []
let isAccepting = false
let waitingSince = 0
let queued = 0

export const largeBodiesSoFar = (): number => queued

export function noteConnection(): void {
  isAccepting = true
}

export function inTurn(bytes: number, work: () => void): void {
  queued++
  if (queue.push({ bytes, work }) > 1) return
  waitingSince = performance.now()
  setImmediate(takeTurn)
}

function takeTurn(): void {
  if (!isAccepting || performance.now() - waitingSince > LONGEST_YIELD_MS) {
    for (let taken = 0; taken < BYTES_IN_A_TURN && queue[0] !== undefined; queue.shift()) {
      taken += queue[0].bytes
      queue[0].work()
    }
    waitingSince = performance.now()
  }
  isAccepting = false
  if (queue.length > 0) setImmediate(takeTurn)
}
