import { describe, expect, it } from 'vitest'
import {
  ALICE,
  agent,
  BALANCE,
  bundle,
  DEBIT,
  mistakesIn,
  PERMIT_ALL,
  tool,
} from '../../test/policy/bundle.ts'
import { describeDiagnostic } from '../model/diagnostic.ts'
import { validatePolicy } from './cedar.ts'
import { compilePolicies } from './compile.ts'

const onDebit = (condition) =>
  `forbid (principal, action == Action::"debit", resource) when { ${condition} };`
const said = (text, more) => mistakesIn(text, more).map(describeDiagnostic)
const once = (part) => [expect.stringContaining(part)]
const USED = 'context.meters.spend.used'

describe('strict validation refuses', () => {
  it.each([
    ['context.args.amonut > 1', 'Did you mean "amount"?'],
    ['context.args has amonut && context.args.amonut > 1', 'Did you mean "amount"?'],
    ['context.meters.spned.used > 1', 'Did you mean "spend"?'],
    ['context.meters.spend.aftre > 1', 'Did you mean "after"?'],
    ['context.facts.kyx.version > 1', 'Did you mean "kyc"?'],
    ['principal.taem == "x"', 'Did you mean "team"?'],
    ['principal.groups.contains("x")', 'Write principal in Group::"NAME".'],
    ['context.item > 1', 'Give the tool an "each"'],
    ['context.args.note == "x"', 'Test for it first: context.args has note'],
    ['principal.user == "x"', 'Test for it first: principal has user'],
    ['context.facts.kyc.value == "ok"', 'only while it is confirmed'],
    ['context.meters.sales.limit > 1', 'give the meter a "limit"'],
    ['context.args.account > 1', 'String'],
    ['context.args.amount == "500"', 'not compatible'],
    ['context.args has lat && context.args.lat > 1', 'is a decimal'],
    ['context.args.amount > 9007199254740992', 'too large to be compared exactly'],
    ['context.time.now > datetime("tomorrow")', 'Write it like datetime('],
    ['context.time.now > datetime("January 1, 2030")', 'datetime'],
    ['context.time.now > datetime(context.args.account)', 'takes a fixed text'],
    ['ip(context.args.account).isLoopback()', 'Rules cannot use isLoopback()'],
    ['context.meters.spend == context.meters.spend', 'cannot be used as a whole'],
    ['Agent::"bob".trust > 1', 'something other than principal or context'],
    ['context.args.amount > 1 and true', 'Write && for "and"'],
    ['context.args.amount > 1.5', 'Cedar has only whole numbers'],
    ['args.amount > 1', 'put "context." before it'],
    ['true # always\n', 'A comment starts with //'],
    ['principal in Team::"a"', 'There is no entity type "Team".'],
  ])('%s', (condition, message) => {
    expect(said(onDebit(condition))).toEqual(once(message))
  })

  it('an argument that one tool in the scope lacks, and names that tool', () => {
    const rule = 'forbid (principal, action in Action::"money", resource) when { context.args.amount > 1 };'

    expect(said(rule)).toEqual(once('does not exist for the tool "balance". Test for it first'))
  })

  it('state whose key the tool cannot give', () => {
    const rule = 'forbid (principal, action, resource) when { context.facts.kyc.version > 1 };'

    expect(said(rule, { tools: [DEBIT, tool('ping')] })).toEqual(once('lacks args.account for its key'))
  })

  it('an argument with no single type', () => {
    const tools = [tool('debit', { amount: { type: ['string', 'integer'] } })]

    expect(said(onDebit('context.args.amount > 1'), { tools })).toEqual(once('has no single type'))
  })

  it('an attribute that some agent lacks, unless it is tested', () => {
    const agents = [ALICE, agent('bob')]

    expect(said(onDebit('principal.team == "x"'), { agents })).toEqual(once('give every agent and issuer'))
    expect(said(onDebit('principal has team && principal.team == "x"'), { agents })).toEqual([])
  })
})

describe('readings', () => {
  it.each([
    [`${USED} * context.meters.sales.used > 1`, 'multiplies one reading by another'],
    [`(${USED} + 1) * (2 - ${USED}) > 1`, 'multiplies one reading by another'],
    [`(if principal.trust > 1 then ${USED} else 1) * ${USED} > 1`, 'multiplies one reading by another'],
    [`[1, 2].contains(${USED})`, 'outside a comparison of sums'],
    [`[${USED}].contains(1)`, 'outside a comparison of sums'],
    [`{ a: ${USED} } == { a: 1 }`, 'outside a comparison of sums'],
  ])('are refused in %s', (condition, message) => {
    expect(said(onDebit(condition))).toEqual(once(message))
  })

  it.each([
    'context.meters.spend.after * 10 > context.meters.sales.committed',
    `${USED} * context.args.amount - context.meters.spend.held >= principal.allowance`,
    `${USED} * context.meters.spend.charge > context.meters.spend.limit * 2`,
    `(if ${USED} > 5 then 2 else 1) * context.meters.sales.used != -${USED}`,
  ])('are accepted in %s', (condition) => {
    expect(said(onDebit(condition))).toEqual([])
  })
})

describe('a rule that can never apply', () => {
  it.each([
    ['action == Action::"money", resource)', 'Write action in Action::"money".'],
    ['action, resource) when { [Action::"money"].contains(action) }', 'is a tag'],
    ['action == Action::"debti", resource)', 'Did you mean "debit"?'],
    ['action, resource == Upstream::"bnak")', 'Did you mean "bank"?'],
    ['action == Action::"ping", resource == Upstream::"bank")', 'can never apply'],
    ['action == Action::"debit", resource) when { action == Action::"balance" }', 'can never apply'],
    ['action, resource) when { false }', 'can never apply'],
    ['action, resource) when { principal == Group::"staff" }', 'can never apply'],
  ])('is refused: (principal, %s', (rest, message) => {
    const tools = [DEBIT, BALANCE, tool('ping', {}, { upstream: 'status' })]

    expect(said(`forbid (principal, ${rest};`, { tools })).toEqual(once(message))
  })
})

describe('a misspelt status', () => {
  it.each([
    ['context.facts.kyc.status == "confimed"', 'Did you mean "confirmed"?'],
    ['"Stale" != context.facts.kyc.status', 'Did you mean "stale"?'],
    ['["stale", "unkown"].contains(context.facts.kyc.status)', 'Did you mean "unknown"?'],
    ['context.facts.kyc.status like "verif*"', 'No status of a fact matches'],
  ])('is refused in %s', (condition, message) => {
    expect(said(onDebit(condition))).toEqual(once(message))
  })
})

describe('annotations', () => {
  it.each([
    ['@aproval("finance") forbid', 'Did you mean "approval"?'],
    ['@approval("finnace") forbid', 'Did you mean "finance"?'],
    ['@approval forbid', '@approval needs a value.'],
    ['@approval("finance") permit', 'no meaning on a permit'],
    ['@shadow permit', 'no meaning on a permit'],
    ['@shadow("false") forbid', '@shadow takes no value.'],
    ['@id("limit:spend") forbid', "belong to the meters' limits"],
    [`${PERMIT_ALL} @id("all") forbid`, 'rules.cedar:1 already has the id "all"'],
  ])('refuse %s', (start, message) => {
    expect(said(`${start} (principal, action, resource);`)).toEqual(once(message))
  })
})

describe('a charge’s condition', () => {
  it.each([
    [`${USED} > 1`, 'cannot read context.meters'],
    ['context.time.hour > 1', 'cannot read context.time'],
    ['context.args.amonut > 1', 'Did you mean "amount"?'],
    ['true }; permit (principal, action, resource) when { true', 'Unexpected token'],
  ])('is refused at its key: %s', (when, message) => {
    const more = { tools: [{ ...DEBIT, charges: { spend: { amount: '1', when } } }] }

    expect(said(PERMIT_ALL, more)).toEqual(once(message))
    expect(mistakesIn(PERMIT_ALL, more)[0].path).toEqual(['tools', 'debit', 'charges', 'spend', 'when'])
  })
})

describe('a file', () => {
  it('has all its mistakes reported, each at its line and column, past accents and a syntax error', () => {
    const text = [
      '// Zoë’s rules; none is right.',
      'permit (principal, action resource);',
      '@reason("déjà; vu") forbid (principal, action == Action::"debit", resource)',
      'when { "é" == "é" && context.args.note == "x" };',
      onDebit('principal.taem == "x"'),
    ]

    const marked = mistakesIn(text.join('\n')).map(({ line, column, length }) => [
      line,
      text[line - 1].slice(column - 1, column - 1 + length),
    ])

    expect(marked).toEqual([
      [2, 'resource'],
      [4, 'context.args.note'],
      [5, 'principal.taem'],
    ])
  })

  it.each([
    ['a last rule without its semicolon', 'permit (principal, action, resource)'],
    ['a template', 'permit (principal == ?principal, action, resource);'],
    ['an open string', onDebit('context.args.account == "x')],
  ])('is refused for %s', (_, text) => {
    expect(mistakesIn(text)).toMatchObject([{ file: 'rules.cedar', line: 1 }])
  })

  it('keeps a rule’s digest and made-up id through spacing and comments, but not through a change', () => {
    const ruleOf = (condition) => {
      const [{ id, digest }] = compilePolicies(bundle(onDebit(condition))).rules
      return { id, digest }
    }
    const plain = ruleOf('principal.trust < 2')

    expect(plain.id).toMatch(/^forbid-debit-[0-9a-f]{6}$/)
    expect(ruleOf('// why\n principal.trust<2')).toEqual(plain)
    expect(ruleOf('principal.trust < 3').digest).not.toBe(plain.digest)
  })
})

it('prints a schema against which Cedar validates the written and the generated rules', () => {
  const policies = compilePolicies(bundle(onDebit(`${USED} > principal.allowance`)))

  expect(policies.rules.map(({ text }) => validatePolicy(text, policies.schemaText()).errors)).toEqual([
    [],
    [],
  ])
  expect(validatePolicy(onDebit('principal.taem == "x"'), policies.schemaText()).errors).toHaveLength(1)
})
