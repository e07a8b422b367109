import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { forbidding, forbids, question } from '../../test/policy/bundle.ts'
import { calls, given, policyOf, ruleFiles, states, verdictOf } from '../../test/policy/generators.ts'
import { cedarEvaluations } from './compile.ts'

const RUNS = { seed: Number(process.env.SEED ?? 2), numRuns: Number(process.env.RUNS ?? 300) }
const situations = fc.array(fc.tuple(calls, states), { minLength: 20, maxLength: 20 })

describe('the decision cache', { timeout: 600_000 }, () => {
  it('always answers as plain Cedar does', () => {
    let hits = 0
    const property = fc.property(ruleFiles, situations, (rules, asked) => {
      const policy = policyOf(rules)
      for (const [call, state] of asked) {
        const query = question(policy, given(call, state))
        const before = cedarEvaluations()
        const decision = policy.decide(query)
        if (cedarEvaluations() === before) hits++

        expect(verdictOf(decision)).toEqual(verdictOf(policy.decidePlainly(query)))
        const isAllowed =
          decision.permitted && decision.errors.length === 0 && decision.forbids.every(({ shadow }) => shadow)
        if (isAllowed) expect(policy.couldAllow(query.principal)).toBe(true)
      }
    })

    fc.assert(property, RUNS)

    expect(hits).toBeGreaterThan(RUNS.numRuns * 5)
  })

  it('asks Cedar once for each way the tests can come out, as agents, amounts, accounts and time vary', () => {
    const policy = forbidding(`context.args.amount > 20 || context.args.account like "frozen-*"
      || principal == Agent::"mallory" || context.time.now > datetime("2040-01-01")`)
    const before = cedarEvaluations()

    for (let call = 0; call < 1000; call++) {
      const amount = call % 40
      const matched = forbids(policy, {
        args: { account: `account-${call}`, amount },
        principal: { id: `agent-${call}` },
        meters: { spend: { committed: call, charge: amount, charged: true, limit: 5000 } },
        now: call * 1e6,
      })
      expect(matched).toEqual(amount > 20 ? ['rule'] : [])
    }

    expect(cedarEvaluations() - before).toBe(2)
  })

  it('tells apart calls that differ only in one of many tests', () => {
    const tests = Array.from({ length: 40 }, (_, amount) => `context.args.amount == ${amount}`)
    const policy = forbidding(tests.join(' || '))

    for (let amount = 50; amount >= 0; amount--) {
      expect(forbids(policy, { args: { account: 'a', amount } })).toEqual(amount < 40 ? ['rule'] : [])
    }
  })
})
