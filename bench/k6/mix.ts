// One budget, under ordinary debits, debits sent three times under one key, and debits that need approval.

import { check } from 'k6'
import http from 'k6/http'
import type { Options } from 'k6/options'
import {
  countSpending,
  type Debit,
  outcomeOf,
  requestFor,
  send,
  setting,
  spend,
  thresholdsFor,
  upTo,
  wholeNumber,
  withoutSlash,
} from './deployment.ts'

export { setup, teardown } from './deployment.ts'

const operators = withoutSlash(setting('ADMIN_URL'))
const operatorKey = setting('OPERATOR_KEY')
const largest = wholeNumber('MAX_AMOUNT', 10)
const approvalAmount = wholeNumber('APPROVAL_AMOUNT', 25)

export const options: Options = {
  vus: wholeNumber('VUS', 64),
  duration: setting('DURATION', '30s'),
  thresholds: { ...thresholdsFor(wholeNumber('BUDGET')), checks: ['rate==1'] },
}

const freshKey = (): string => `k6-${Date.now()}-${upTo(Number.MAX_SAFE_INTEGER)}`

function retry(debit: Debit): void {
  const together = http.batch([requestFor(debit), requestFor(debit)]).map(outcomeOf)
  const outcomes = [...together, send(debit)]
  const committed = new Set(outcomes.filter(({ state }) => state === 'committed').map(({ call }) => call))
  check(committed, { 'one key commits at most one call': ({ size }) => size <= 1 })
  countSpending(debit, committed.size > 0 ? 'committed' : outcomes[2]?.state)
}

function seekApproval(debit: Debit): void {
  const { call, state } = send(debit)
  check(state, { 'a large debit waits or is denied': () => state === 'pending' || state === 'denied' })
  if (state !== 'pending') {
    countSpending(debit, state)
    return
  }
  const vote = Math.random() < 0.75 ? 'approve' : 'reject'
  const answer = http.post(`${operators}/v1/calls/${call}/${vote}`, null, {
    headers: { Authorization: `Bearer ${operatorKey}` },
    tags: { name: vote },
  })
  if (check(answer, { 'the vote is taken': ({ status }) => status === 200 })) {
    countSpending(debit, answer.json('state') as string)
  }
}

export default function mix(): void {
  const account = `account-${upTo(1000)}`
  const chance = Math.random()
  if (chance < 0.1) seekApproval({ account, amount: approvalAmount, idempotencyKey: freshKey() })
  else if (chance < 0.3) retry({ account, amount: upTo(largest), idempotencyKey: freshKey() })
  else spend({ account, amount: upTo(largest) })
}
