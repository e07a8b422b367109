import { describe, expect, it } from 'vitest'
import {
  ALICE,
  agent,
  BALANCE,
  bundle,
  DEBIT,
  decide,
  forbidding,
  forbids,
  meter,
  PERMIT_ALL,
  policyFor,
  question,
  tool,
} from '../../test/policy/bundle.ts'
import { compilePolicies } from './compile.ts'

const spending = (committed, charge, more = {}) => ({
  meters: { spend: { committed, charge, charged: true, limit: 50, ...more } },
})
const ids = (rules) => rules.map(({ id }) => id)

describe('a decision', () => {
  it('is not permitted without a permit', () => {
    expect(decide(policyFor(''))).toMatchObject({ permitted: false, permits: [], forbids: [], errors: [] })
  })

  it('names the permits and every kind of forbid that matched, in order', () => {
    const policy = policyFor(`
      @id("large") @approval("finance") @reason("Over 20; ask // finance")
      forbid (principal, action == Action::"debit", resource) when { context.args.amount > 20 };
      ${PERMIT_ALL}
      @id("trial") @shadow forbid (principal, action, resource);
      @id("other") permit (principal == Agent::"bob", action, resource);`)

    const decision = decide(policy, { args: { account: 'a', amount: 21 }, ...spending(30, 21) })

    expect(decision).toMatchObject({
      permitted: true,
      permits: [{ id: 'all' }],
      forbids: [
        { id: 'large', approval: 'finance', reason: 'Over 20; ask // finance', shadow: false, line: 2 },
        { id: 'trial', shadow: true, file: 'rules.cedar' },
        { id: 'limit:spend', limitOf: 'spend' },
      ],
    })
  })

  it('sees groups, tenant, attributes, tags and the upstream', () => {
    const policy = forbidding(`principal in Group::"staff" && principal in Tenant::"default"
      && principal.team == "research" && principal.scopes.contains("pay") && principal.depth == 0
      && action in Action::"money" && resource == Upstream::"bank" && !(principal has task)`)

    expect(forbids(policy, { principal: { scopes: ['pay'] } })).toEqual(['rule'])
    for (const change of [{ groups: [] }, { tenant: 'acme' }, { task: 't' }, { depth: 1 }]) {
      expect(forbids(policy, { principal: { scopes: ['pay'], ...change } })).toEqual([])
    }
  })

  it.each([
    [{}, 'principal.team is absent.'],
    [{ team: 7 }, 'principal.team is not a String.'],
  ])('reports an error when a token brings the attributes %j', (attributes, message) => {
    const issuers = [{ issuer: 'i', audience: 'a', claims: { id: 'sub', attributes: { team: 'dept' } } }]
    const policy = forbidding('principal.team == "sales"', { issuers, agents: [] })

    expect(decide(policy, { principal: { attributes } }).errors).toEqual([{ rule: 'rule', message }])
  })

  it('shows a fact’s value only while it is confirmed, and only with its declared type', () => {
    const policy = forbidding('!(context.facts.kyc has value && context.facts.kyc.value == "ok")')
    const kyc = (status, value) => ({ facts: { kyc: { status, version: 1, value } } })

    expect(policy.facts).toEqual(['kyc'])
    expect(forbids(policy, kyc('confirmed', 'ok'))).toEqual([])
    expect(forbids(policy, kyc('stale', 'ok'))).toEqual(['rule'])
    expect(decide(policy, kyc('confirmed', 5)).errors[0].message).toContain('other than string')
  })

  it.each([2 ** 27, 2 ** 40])('names the rule whose multiplication of %d by itself overflows', (amount) => {
    const policy = forbidding('context.args.amount * context.args.amount < 0')
    const asked = question(policy, { args: { account: 'a', amount } })

    for (const { errors } of [policy.decide(asked), policy.decidePlainly(asked)]) {
      expect(errors).toEqual([{ rule: 'rule', message: expect.stringContaining('overflows') }])
    }
  })
})

describe('a limit', () => {
  const policy = policyFor(PERMIT_ALL)

  it('may be reached but not passed, holds included', () => {
    expect(forbids(policy, spending(40, 10))).toEqual([])
    expect(forbids(policy, spending(40, 10, { held: 1 }))).toEqual(['limit:spend'])
  })

  it('applies only to calls that charge it', () => {
    expect(forbids(policy, spending(99, 0, { charged: false }))).toEqual([])
    expect(ids(policyFor(PERMIT_ALL, {}, 'balance').rules)).toEqual(['all'])
  })

  it('follows an override, also on a meter with no limit of its own and an odd name', () => {
    const tools = [tool('t', {}, { charges: { 'per-day': { amount: '1' } } })]
    const open = policyFor(PERMIT_ALL, { tools, meters: { 'per-day': meter() } })
    const at = (limit) => ({ meters: { 'per-day': { committed: 5, charge: 1, charged: true, limit } } })

    expect(forbids(open, at(undefined))).toEqual([])
    expect(forbids(open, at(5))).toEqual(['limit:per-day'])
  })
})

describe('a charge’s condition', () => {
  const when = 'context.args has lat && context.args.lat.greaterThan(decimal("1.0")) && principal.trust < 2'
  const tools = [{ ...DEBIT, charges: { spend: { amount: '1' }, sales: { amount: '1', when } } }]
  const policy = policyFor(PERMIT_ALL, { tools })
  const alice = { ...ALICE, depth: 0 }

  it('is judged on the principal and the arguments', () => {
    expect(policy.chargeApplies('spend', alice, {})).toBe(true)
    expect(policy.chargeApplies('sales', alice, { lat: 1.5 })).toBe(true)
    expect(policy.chargeApplies('sales', alice, { lat: 1 })).toBe(false)
    expect(policy.chargeApplies('sales', { ...alice, trust: 2 }, { lat: 1.5 })).toBe(false)
    expect(policy.chargeApplies('sales', alice, { lat: 1.00001 })).toMatchObject({
      code: 'invalid_arguments',
    })
  })

  it('makes its meter optional unless a written rule reads it', () => {
    const asked = question(policy, spending(0, 1))

    expect([...policy.optionalMeters]).toEqual(['sales'])
    expect(policy.decide({ ...asked, meters: [asked.meters[0], undefined] })).toMatchObject({
      permitted: true,
      errors: [],
    })
    expect(forbidding('context.meters.sales.used > 1', { tools }).optionalMeters.size).toBe(0)
  })
})

describe('a rule over several tools', () => {
  const ping = tool('ping', {}, { upstream: 'status' })
  const tools = [DEBIT, BALANCE, ping]
  const reached = (rule) => {
    const policies = compilePolicies(bundle(rule, { tools }))
    return tools
      .map(({ name }) => name)
      .filter((name) => policies.forTool(name).rules.some(({ file }) => file))
  }

  it.each([
    ['action in Action::"money", resource', 'context.args.account == "x"', ['debit', 'balance']],
    ['action, resource == Upstream::"bank"', 'context.args.account == "x"', ['debit', 'balance']],
    ['action, resource', 'context.args has amount && context.args.amount > 5', ['debit']],
    ['action, resource', 'context.args.amount > 5 && action == Action::"debit"', ['debit']],
    ['action, resource', 'action != Action::"ping" && context.facts.kyc.version == 0', ['debit', 'balance']],
    ['action, resource', 'context.facts has kyc && context.facts.kyc.version == 0', ['debit', 'balance']],
    ['action, resource', 'context.meters.spend.after > 5', ['debit', 'balance', 'ping']],
  ])('with the scope %s and the condition %s reaches %j', (scope, condition, names) => {
    expect(reached(`forbid (principal, ${scope}) when { ${condition} };`)).toEqual(names)
  })

  it('asks each tool only for the state that its part of the rule reads', () => {
    const rule = `forbid (principal, action, resource) when {
      if action == Action::"balance" then context.meters.sales.used > 1 else principal.trust < 1 };`

    expect(policyFor(rule, { tools }, 'balance').meters).toEqual(['sales'])
    expect(policyFor(rule, { tools }, 'ping').meters).toEqual([])
    expect(forbids(policyFor(rule, { tools }, 'ping'), { principal: { trust: 0 } })).toHaveLength(1)
  })
})

describe('each', () => {
  const line = { type: 'object', required: ['qty'], properties: { qty: { type: 'integer' } } }
  const tools = [tool('order', { items: { type: 'array', items: line } }, { each: 'args.items' })]
  const policy = policyFor(
    `@id("small") permit (principal, action, resource) when { context.item.qty < 10 };
     @id("none") forbid (principal, action, resource) when { context.item.qty == 0 };`,
    { tools },
  )
  const order = (...quantities) => ({ args: { items: quantities.map((qty) => ({ qty })) } })

  it('needs a permit for every element, and gathers the forbids', () => {
    expect(decide(policy, order(1, 9))).toMatchObject({ permitted: true, forbids: [] })
    expect(decide(policy, order(1, 10))).toMatchObject({ permitted: false, permits: [{ id: 'small' }] })
    expect(forbids(policy, order(0, 1, 0))).toEqual(['none'])
  })

  it('does not let an empty list pass for want of an element to refuse', () => {
    expect(decide(policy, order())).toMatchObject({ code: 'invalid_arguments' })
    expect(decide(policyFor('', { tools }), order())).toMatchObject({ permitted: false })
  })

  it('names the element that cannot be read', () => {
    expect(decide(policy, order(1, 2 ** 60)).message).toContain('items[1].qty')
  })
})

describe('couldAllow', () => {
  const could = (text, principal = {}) =>
    policyFor(text, { agents: [ALICE, agent('bob', ALICE)] }).couldAllow({ ...ALICE, depth: 0, ...principal })
  const rule = (effect, condition) => `${effect} (principal, action, resource) when { ${condition} };`
  const small = 'context.args has amount && context.args.amount <= 50'

  it('is true while arguments, state or time could still lead to an allow or an approval', () => {
    expect(could(rule('permit', small))).toBe(true)
    expect(could(PERMIT_ALL + rule('forbid', 'principal.trust < 2 && context.time.hour > 1'))).toBe(true)
    expect(could(PERMIT_ALL + rule('@approval("finance") forbid', 'true'))).toBe(true)
    expect(could(PERMIT_ALL + rule('@shadow forbid', 'true'))).toBe(true)
  })

  it('is false when the principal alone settles it', () => {
    expect(could('')).toBe(false)
    expect(could(rule('permit', `${small} && principal in Group::"staff"`), { groups: [] })).toBe(false)
    expect(could(PERMIT_ALL + rule('forbid', 'context.time.hour > 1 || principal.trust < 2'))).toBe(false)
  })
})

describe('explain', () => {
  it('shows each comparison with the values on both sides', () => {
    const policy = forbidding(`(context.meters.spend.after + 1) * 2 > principal.allowance
      && context.args has note && context.args.note like "a\\**"
      || context.time.now.toTime() < duration("9h")`)

    const explained = policy.explain(question(policy, spending(20, 1)))

    expect(explained.map(({ rule, matched }) => [rule.id, matched])).toEqual([
      ['all', true],
      ['rule', false],
      ['limit:spend', false],
    ])
    expect(explained[1].comparisons).toEqual([
      {
        text: '(context.meters.spend.after + 1) * 2 > principal.allowance',
        left: '44',
        right: '30',
        holds: true,
      },
      { text: 'context.args has note', holds: false },
      { text: 'context.args.note like "a\\**"', holds: undefined },
      {
        text: 'context.time.now.toTime() < duration("9h")',
        left: 'duration("12h30m15s")',
        right: 'duration("9h")',
        holds: false,
      },
    ])
  })

  it('tells the elements of a list apart', () => {
    const tools = [
      tool('t', { sizes: { type: 'array', items: { type: 'integer' } } }, { each: 'args.sizes' }),
    ]
    const policy = forbidding('context.item > 5', { tools })

    const explained = policy.explain(question(policy, { args: { sizes: [1, 6] } }))

    expect(explained.map(({ rule, item, matched }) => [rule.id, item, matched])).toEqual([
      ['all', undefined, true],
      ['rule', 0, false],
      ['rule', 1, true],
    ])
  })
})
