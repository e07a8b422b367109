import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { decide, forbidding, NOON, PERMIT_ALL, policyFor, question, tool } from '../../test/policy/bundle.ts'
import { calls, given, policyOf, ruleFiles, states, verdictOf } from '../../test/policy/generators.ts'
import { MAX_AMOUNT, NEVER } from '../model/step.ts'

const RUNS = {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 400),
  endOnFailure: true,
}

/** The ledger's check, in exact arithmetic. */
function admits({ guards, span }, { meters, now }) {
  const isExact = (number) => number >= -MAX_AMOUNT && number <= MAX_AMOUNT
  const holds = ({ terms, min, max }) => {
    let total = 0n
    const products = terms.flatMap((term) =>
      ['committed', 'held'].map((part) => BigInt(term[part]) * BigInt(meters[term.counter][part])),
    )
    for (const product of products) {
      total += product
      if (!isExact(product) || !isExact(total)) return false
    }
    return BigInt(min) <= total && total <= BigInt(max)
  }
  return span.from <= now && now < span.until && guards.every(holds)
}

/** States one step from `state`, and at the ends of the span: where a guard that is off by one shows. */
function neighbours({ readings, now }, span) {
  const steps = Object.entries(readings).flatMap(([name, { committed, held }]) =>
    [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ]
      .map(([more, moreHeld]) => ({ committed: committed + more, held: held + moreHeld }))
      .filter((next) => next.committed >= 0 && next.held >= 0 && next.committed + next.held <= MAX_AMOUNT)
      .map((next) => ({ readings: { ...readings, [name]: next }, now })),
  )
  const ends = [Math.max(span.from, now - 1e9), Math.min(span.until - 1, now + 1e9)]
  return [...steps, ...ends.map((end) => ({ readings, now: end }))]
}

function checkGuards(weaken) {
  let compared = 0
  const property = fc.property(
    ruleFiles,
    calls,
    states,
    fc.array(states, { minLength: 4 }),
    (rules, call, first, others) => {
      const policy = policyOf(rules)
      const ask = (state) => question(policy, given(call, state))
      const decision = weaken(policy.decide(ask(first)))
      expect(admits(decision, ask(first))).toBe(true)
      const mixed = others.map(({ readings }) => ({ readings, now: first.now }))
      for (const state of [first, ...others, ...mixed, ...neighbours(first, decision.span)]) {
        if (!admits(decision, ask(state))) continue
        compared++
        expect(verdictOf(policy.decidePlainly(ask(state))), 'a stale decision').toEqual(verdictOf(decision))
      }
    },
  )
  const { failed, errorInstance, counterexample } = fc.check(property, RUNS)
  return {
    compared,
    failure: failed ? `${errorInstance?.stack}\n${fc.stringify(counterexample)}` : undefined,
  }
}

describe('any state that satisfies a decision’s guards', { timeout: 600_000 }, () => {
  it('gets the same decision, rules and errors from Cedar', () => {
    const { failure, compared } = checkGuards((decision) => decision)

    expect(failure).toBeUndefined()
    expect(compared).toBeGreaterThan(RUNS.numRuns * 5)
  })

  it.each([
    [
      'an upper bound is one too high',
      ({ guards }) => ({ guards: guards.map((guard) => ({ ...guard, max: guard.max + 1 })) }),
    ],
    [
      'a lower bound is one too low',
      ({ guards }) => ({ guards: guards.map((guard) => ({ ...guard, min: guard.min - 1 })) }),
    ],
    ['a guard is dropped', ({ guards }) => ({ guards: guards.slice(1) })],
    ['the span is a millisecond too long', ({ span }) => ({ span: { ...span, until: span.until + 1 } })],
  ])('can get another when %s', (_, weakened) => {
    expect(checkGuards((decision) => ({ ...decision, ...weakened(decision) })).failure).toContain(
      'a stale decision',
    )
  })
})

describe('guards are loose', () => {
  const used = [{ counter: 0, committed: 1, held: 1 }]
  const spend = (committed) => ({ meters: { spend: { committed, charge: 3, charged: true, limit: 50 } } })

  it('let a budget move anywhere on its side of the limit, at any time', () => {
    const policy = policyFor(PERMIT_ALL)

    expect(decide(policy, spend(10))).toMatchObject({
      guards: [{ terms: used, min: -MAX_AMOUNT, max: 47 }],
      span: { from: 0, until: NEVER },
    })
    expect(decide(policy, spend(48)).guards).toEqual([{ terms: used, min: 48, max: MAX_AMOUNT - 3 }])
  })

  it('merge comparisons on one meter, and skip those that do not concern the caller', () => {
    const policy = forbidding('principal.trust < 2 && 41 < context.meters.spend.after * 2')

    expect(decide(policy, spend(10)).guards).toMatchObject([{ terms: used, max: 17 }])
    expect(decide(policy, { ...spend(10), principal: { trust: 2 } }).guards).toMatchObject([{ max: 47 }])
  })

  it('let a busy meter move under a rule that overflows', () => {
    const policy = forbidding('context.meters.spend.used * context.args.amount > 5')

    const { errors, guards } = decide(policy, { ...spend(20), args: { account: 'a', amount: 2 ** 50 } })

    expect(errors).toHaveLength(1)
    expect(guards).toEqual([{ terms: used, min: 8, max: 47 }])
  })

  it.each([
    ['context.time.weekday > 5', '2030-01-01T15:00:00Z', '2030-01-02T15:00:00Z'],
    ['context.time.hour < 9', '2030-01-02T12:00:00Z', '2030-01-02T13:00:00Z'],
    ['context.time.minute == 0', '2030-01-02T12:30:00Z', '2030-01-02T12:31:00Z'],
    ['context.time.now > datetime("2031-01-01")', '1970-01-01', '2031-01-01T00:00:01Z'],
    ['duration("9h") > context.time.now.toTime()', '2030-01-02T09:00:00Z', '2030-01-03T00:00:00Z'],
  ])('keep %s in Tokyo from %s until %s', (condition, from, until) => {
    const { span } = decide(forbidding(condition, { timezone: 'Asia/Tokyo' }), { now: NOON })

    expect(span).toEqual({ from: Date.parse(from), until: Date.parse(until) })
  })

  it('but stay few, however long the list that is judged', () => {
    const tools = [
      tool('t', { prices: { type: 'array', items: { type: 'integer' } } }, { each: 'args.prices' }),
    ]
    const policy = forbidding('context.meters.spend.used * context.item > context.meters.sales.used', {
      tools,
    })
    const asked = question(policy, { args: { prices: Array.from({ length: 2000 }, (_, at) => at) } })

    const decision = policy.decide(asked)

    expect(decision.guards.length).toBeLessThan(140)
    expect(admits(decision, asked)).toBe(true)
    expect(
      admits(decision, {
        ...asked,
        meters: [
          { committed: 1, held: 0 },
          { committed: 1500, held: 0 },
        ],
      }),
    ).toBe(false)
  })
})
