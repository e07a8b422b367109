// Runs a range of seeds, and reports. run.mjs bundles this file with the gateway's source.

import { createHash } from 'node:crypto'
import { PATHS } from './paths.ts'
import { simulate } from './simulate.ts'

export interface Options {
  readonly first: number
  readonly seeds: number
  readonly trace: boolean
  readonly json: boolean
  readonly plant: string | undefined
}

const PROGRESS_EVERY = 1000

/** Resolves with the exit code. */
export async function main({ first, seeds, trace, json, plant }: Options): Promise<number> {
  const reached = Object.fromEntries(PATHS.map((path) => [path, 0]))
  const startedAt = performance.now()
  let passed = 0
  let last = await simulate(first)
  while (last.violation === undefined) {
    for (const path of PATHS) reached[path] = (reached[path] ?? 0) + (last.reached.get(path) ?? 0)
    if (++passed === seeds) break
    if (passed % PROGRESS_EVERY === 0) console.error(`${passed} seeds have passed`)
    last = await simulate(first + passed)
  }

  const failure = last.violation && { seed: first + passed, ...last.violation }
  const digest = createHash('sha256').update(last.trace.join('\n')).digest('hex').slice(0, 16)
  if (json) {
    console.log(JSON.stringify({ passed, failure, reached, digest, trace: trace ? last.trace : undefined }))
    return failure ? 1 : 0
  }
  if (trace) console.log(last.trace.join('\n'))
  if (failure) {
    console.log(`Seed ${failure.seed} breaks "${failure.check}": ${failure.message}`)
    console.log(`Replay it: npm run simulate -- --seed ${failure.seed}${plant ? ` --plant ${plant}` : ''}`)
    return 1
  }
  if (!trace) for (const path of PATHS) console.log(`${String(reached[path]).padStart(9)}  ${path}`)
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1)
  console.log(
    `Passed: ${passed} from seed ${first}, in ${seconds} s. The last trace has the digest ${digest}.`,
  )
  return 0
}
