// Cedar as an application would use it at its best: policies parsed once, and only this call's entities.

import { setFlagsFromString } from 'node:v8'
import { type Agent, rulesFor } from '../workload.ts'

// Without this, Node 20 and 22 crash when a hot function that calls into wasm is deoptimized.
setFlagsFromString('--no-turbo-inline-js-wasm-calls')
const cedar = await import('@cedar-policy/cedar-wasm/nodejs')

const LIMIT_RULE = `forbid (principal, action == Action::"debit", resource)
when { context.meters.team_spend.after > context.meters.team_spend.limit };`

const parsed = cedar.preparsePolicySet('rules', { staticPolicies: rulesFor('debit') + LIMIT_RULE })
if (parsed.type !== 'success') throw new Error(`The rules do not parse: ${JSON.stringify(parsed)}`)

export interface Debit {
  readonly agent: Agent
  readonly account: string
  readonly amount: number
  readonly limit: number
}

let decisions = 0

export const decisionCount = (): number => decisions

export function allows({ agent, account, amount, limit }: Debit, spent: number): boolean {
  decisions++
  const principal = { type: 'Agent', id: agent.id }
  const answer = cedar.statefulIsAuthorized({
    principal,
    action: { type: 'Action', id: 'debit' },
    resource: { type: 'Upstream', id: 'bank' },
    context: { args: { account, amount }, meters: { team_spend: { after: spent + amount, limit } } },
    entities: [{ uid: principal, attrs: { trust: agent.trust }, parents: [] }],
    preparsedPolicySetId: 'rules',
  })
  if (answer.type !== 'success') return false
  return answer.response.decision === 'allow' && answer.response.diagnostics.errors.length === 0
}
