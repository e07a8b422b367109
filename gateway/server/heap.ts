// How much garbage a gateway's process lets pile up.

import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { largeBodiesSoFar } from '../network/large-bodies.ts'

/** Of what is in use. Under load, V8 would allow 300. */
const USUAL_PERCENT = 50
/** Large bodies outlive the young generation. With less room, a few dozen of them set off a full collection. */
const ROOM_FOR_BODIES = 96 << 20
const EVERY_MS = 250

export function tuneHeap(): void {
  // Few young objects survive, so waking threads to share them costs more than it saves.
  setFlagsFromString('--no-parallel-scavenge')
  let seen = 0
  let inForce = 0
  const adjust = (): void => {
    const room = largeBodiesSoFar() > seen ? ROOM_FOR_BODIES : 0
    seen = largeBodiesSoFar()
    const percent = Math.max(USUAL_PERCENT, Math.round((100 * room) / getHeapStatistics().used_heap_size))
    if (percent !== inForce) setFlagsFromString(`--heap-growing-percent=${percent}`)
    inForce = percent
  }
  adjust()
  setInterval(adjust, EVERY_MS).unref()
}
