// A small bundle for testing rules, and questions to put to it.

import { ConfigError } from '../../gateway/model/diagnostic.ts'
import { compilePolicies } from '../../gateway/policy/compile.ts'

export const PERMIT_ALL = '@id("all") permit (principal, action, resource);'
/** A Wednesday. */
export const NOON = Date.parse('2030-01-02T12:30:15.250Z')

export function tool(name, properties = {}, more = {}) {
  const { required = Object.keys(properties), ...rest } = more
  const input = { type: 'object', required, properties }
  const defaults = { upstream: 'bank', encoding: 'json', query: [], safe: false, invalidates: [], tags: [] }
  return { name, input, charges: {}, records: {}, ...defaults, ...rest }
}

export function meter(more = {}) {
  return { per: [], window: { kind: 'total' }, counts: 'effects', distinct: false, alerts: [], ...more }
}

export function agent(id, more = {}) {
  return { id, tenant: 'default', groups: [], trust: 1, scopes: [], attributes: {}, keySha256: id, ...more }
}

export const ALICE = agent('alice', { groups: ['staff'], attributes: { team: 'research', allowance: 30 } })

export const DEBIT = tool(
  'debit',
  {
    account: { type: 'string' },
    amount: { type: 'integer' },
    lat: { type: 'number' },
    note: { type: ['string', 'null'] },
    urgent: { type: 'boolean' },
    labels: { type: 'array', items: { type: 'string' } },
  },
  { required: ['account', 'amount'], charges: { spend: { amount: 'args.amount' } }, tags: ['money'] },
)

export const BALANCE = tool('balance', { account: { type: 'string' } }, { tags: ['money'] })

export function bundle(text, { tools = [DEBIT, BALANCE], agents = [ALICE], ...more } = {}) {
  return {
    timezone: 'UTC',
    mode: 'enforce',
    policies: [{ file: 'rules.cedar', text }],
    meters: { spend: meter({ limit: 50 }), sales: meter() },
    facts: { kyc: { per: ['args.account'], type: 'string' } },
    approvals: { finance: { quorum: 1, expiresMs: 3_600_000, hold: true } },
    tools: Object.fromEntries(tools.map((spec) => [spec.name, spec])),
    agents: Object.fromEntries(agents.map((spec) => [spec.id, spec])),
    operators: {},
    issuers: [],
    ...more,
  }
}

export function policyFor(text, more = {}, name = more.tools?.[0].name ?? 'debit') {
  return compilePolicies(bundle(text, more)).forTool(name)
}

/** A bundle that permits everything, and has one forbid on debits, with the id "rule". */
export function forbidding(condition, more = {}) {
  const name = more.tools?.[0].name ?? 'debit'
  const rule = `@id("rule") forbid (principal, action == Action::"${name}", resource) when { ${condition} };`
  return policyFor(`${PERMIT_ALL}\n${rule}`, more)
}

export function question(
  policy,
  { args = { account: 'a', amount: 1 }, meters = {}, facts = {}, ...more } = {},
) {
  const idle = { committed: 0, held: 0, charge: 0, charged: false, limit: undefined }
  return {
    principal: { ...ALICE, depth: 0, ...more.principal },
    args,
    meters: policy.meters.map((name) => ({ ...idle, ...meters[name] })),
    facts: policy.facts.map((name) => facts[name] ?? { status: 'unknown', version: 0 }),
    now: more.now ?? NOON,
  }
}

export function decide(policy, given) {
  return policy.decide(question(policy, given))
}

/** The ids of the forbids that matched. Throws on a refusal or a rule's error. */
export function forbids(policy, given) {
  const decision = decide(policy, given)
  if (decision.errors?.length !== 0) throw new Error(JSON.stringify(decision))
  return decision.forbids.map(({ id }) => id)
}

export function mistakesIn(text, more) {
  try {
    compilePolicies(bundle(text, more))
    return []
  } catch (error) {
    if (error instanceof ConfigError) return error.diagnostics
    throw error
  }
}
