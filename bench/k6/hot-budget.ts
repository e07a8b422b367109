// Every caller charges one budget as fast as it can, with varied amounts and accounts.

import type { Options } from 'k6/options'
import { setting, spend, thresholdsFor, upTo, wholeNumber } from './deployment.ts'

export { setup, teardown } from './deployment.ts'

const largest = wholeNumber('MAX_AMOUNT', 10)

export const options: Options = {
  vus: wholeNumber('VUS', 64),
  duration: setting('DURATION', '30s'),
  thresholds: thresholdsFor(wholeNumber('BUDGET')),
}

export default function hotBudget(): void {
  spend({ account: `account-${upTo(1000)}`, amount: upTo(largest) })
}
