import { setTimeout as sleep } from 'node:timers/promises'
import { figure, median } from '../report/figures.ts'
import type { Report } from '../report/report.ts'
import { scrape } from './contender.ts'
import type { Gateway } from './gateway.ts'

export const MB = 1e6

export interface MemorySample {
  readonly second: number
  readonly residentMb: number
  readonly heapMb: number
  readonly redisMb: number
}

/** Samples until the load is over. */
export async function watchMemory(gateway: Gateway, load: Promise<unknown>): Promise<MemorySample[]> {
  const samples: MemorySample[] = []
  const start = Date.now()
  const over = load.then(() => true)
  for (let ended = false; !ended; ) {
    ended = await Promise.race([over, sleep(1000, false)])
    const metric = await scrape(gateway)
    samples.push({
      second: Math.round((Date.now() - start) / 1000),
      residentMb: metric('holdgate_process_resident_memory_bytes') / MB,
      heapMb: metric('holdgate_process_heap_used_bytes') / MB,
      redisMb: ((await gateway.redis?.storedBytes()) ?? 0) / MB,
    })
  }
  return samples
}

/** Memory is level if the last quarter of the run is within 10% of the second, which follows the warm-up. */
export function reportMemory(report: Report, samples: readonly MemorySample[], underMb: number): void {
  const every = Math.ceil(samples.length / 10)
  const shown = samples.filter((_, n) => (samples.length - 1 - n) % every === 0)
  report.table(
    ['Second', 'Gateway MB', 'Its heap MB', 'Redis MB'],
    shown.map(({ second, residentMb, heapMb, redisMb }) => [second, residentMb, heapMb, redisMb].map(figure)),
  )
  const resident = samples.map(({ residentMb }) => residentMb)
  const quarter = (n: number): number =>
    median(resident.slice(Math.floor(((n - 1) * resident.length) / 4), Math.ceil((n * resident.length) / 4)))
  report.target("The gateway's peak memory, MB", [Math.max(...resident)], ['under', underMb])
  report.target('Its last quarter / its second quarter', [quarter(4) / quarter(2)], ['at most', 1.1])
}
