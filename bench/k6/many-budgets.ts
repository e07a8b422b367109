// Callers spread over ACCOUNTS budgets of BUDGET each. The tool's meter must be `per` the account.

import type { Options } from 'k6/options'
import { setting, spend, thresholdsFor, upTo, wholeNumber } from './deployment.ts'

export { setup, teardown } from './deployment.ts'

const budget = wholeNumber('BUDGET')
const largest = wholeNumber('MAX_AMOUNT', 10)
const accounts = Array.from({ length: wholeNumber('ACCOUNTS', 100) }, (_, n) => `account-${n + 1}`)

export const options: Options = {
  vus: wholeNumber('VUS', 64),
  duration: setting('DURATION', '30s'),
  thresholds: {
    ...thresholdsFor(budget * accounts.length),
    ...Object.fromEntries(accounts.map((account) => [`spent{account:${account}}`, [`count<=${budget}`]])),
  },
}

export default function manyBudgets(): void {
  spend({ account: `account-${upTo(accounts.length)}`, amount: upTo(largest) })
}
