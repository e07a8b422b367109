// A steady RATE of debits on one budget for a long time. With ADMIN_URL, it also watches a gateway's memory.

import { sleep } from 'k6'
import http from 'k6/http'
import { Trend } from 'k6/metrics'
import type { Options } from 'k6/options'
import { setting, thresholdsFor, wholeNumber, withoutSlash } from './deployment.ts'

export { setup, teardown } from './deployment.ts'
export { default } from './hot-budget.ts'

const operators = withoutSlash(setting('ADMIN_URL', ''))
const duration = setting('DURATION', '10m')
const memory = new Trend('gateway_memory_mb')

export const options: Options = {
  scenarios: {
    debits: {
      executor: 'constant-arrival-rate',
      rate: wholeNumber('RATE', 500),
      preAllocatedVUs: wholeNumber('VUS', 64),
      duration,
    },
    ...(operators === '' ? {} : { memory: { executor: 'constant-vus', duration, exec: 'watchMemory' } }),
  },
  thresholds: {
    ...thresholdsFor(wholeNumber('BUDGET')),
    ...(operators === '' ? {} : { gateway_memory_mb: [`max<${wholeNumber('MAX_MEMORY_MB', 250)}`, 'min>0'] }),
  },
}

export function watchMemory(): void {
  const metrics = String(http.get(`${operators}/metrics`).body)
  memory.add(Number(/^holdgate_process_resident_memory_bytes (\d+)/m.exec(metrics)?.[1] ?? 0) / 1e6)
  sleep(2)
}
