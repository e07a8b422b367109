// CALLS debits of 1 arrive together, on different accounts, at one budget that has BUDGET left.

import http from 'k6/http'
import type { Options } from 'k6/options'
import { countSpending, outcomeOf, requestFor, thresholdsFor, wholeNumber } from './deployment.ts'

export { setup, teardown } from './deployment.ts'

const calls = wholeNumber('CALLS', 256)

// One batch, because virtual users do not start at the same moment.
export const options: Options = {
  iterations: 1,
  batch: calls,
  batchPerHost: calls,
  thresholds: thresholdsFor(wholeNumber('BUDGET', 50)),
}

export default function race(): void {
  const debits = Array.from({ length: calls }, (_, n) => ({ account: `account-${n}`, amount: 1 }))
  const answers = http.batch(debits.map((debit, n) => requestFor(debit, n)))
  for (const [n, debit] of debits.entries()) countSpending(debit, answers[n] && outcomeOf(answers[n]).state)
}
