// Random rules that pass validation, and random things to ask them.

import fc from 'fast-check'
import { ConfigError } from '../../gateway/model/diagnostic.ts'
import { MAX_AMOUNT } from '../../gateway/model/step.ts'
import { DEBIT, meter, NOON, policyFor } from './bundle.ts'

const { constantFrom: oneOf, integer, oneof, option, record } = fc

/** A tagged template whose holes are arbitraries. */
function text(pieces, ...holes) {
  return fc.tuple(...holes).map((values) => String.raw({ raw: pieces.raw }, ...values))
}

function rarely(usual, rare, weight = 12) {
  return oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 })
}

const huge = oneOf(2 ** 26, 2 ** 50, 2 ** 52, MAX_AMOUNT - 3, MAX_AMOUNT)
const relation = oneOf('<', '<=', '>', '>=', '==', '!=')
const meterName = oneOf('spend', 'sales', 'calls')
const word = oneOf('', 'a', 'ab', 'aba', 'é*', '😀b')
const decimal = oneOf('-1.5', '0.0', '0.0001', '1.50', '922337203685477.5807')
const duration = text`duration("${oneOf('0s', '-90m', '9h', '12h30m17s', '12h30m16s500ms', '1d1ms')}")`
const date = text`datetime("${oneOf('1969-12-31', '2030-01-02T12:30:17Z', '2030-01-02T13:30:13.500+0100', '2030-01-03')}")`
const entity = oneOf('Group::"staff"', 'Group::"x"', 'Tenant::"default"', 'Agent::"alice"', 'Agent::"bob"')

const fixed = oneof(
  rarely(integer({ min: -3, max: 12 }), huge).map((number) => `(${number})`),
  oneOf('context.args.amount', 'principal.allowance', 'principal.trust', 'context.meters.spend.charge'),
  oneOf('context.meters.spend.limit', 'context.facts.kyc.version', 'context.time.weekday'),
)
const reading = text`context.meters.${meterName}.${oneOf('used', 'committed', 'held', 'after')}`
const instant = oneof(
  oneOf('context.time.now', 'context.time.now.toDate()'),
  text`context.time.now.offset(${duration})`,
  date,
)
const lapse = oneof(text`${instant}.toTime()`, text`${instant}.durationSince(${instant})`, duration)
const labels = oneof(fc.constant('principal.scopes'), text`["${word}", "${word}", context.args.account]`)

const timeTest = oneof(
  text`context.time.${oneOf('hour', 'minute', 'weekday')} ${relation} ${oneOf(3, 13, 14, 30, 31)}`,
  text`${instant} ${relation} ${instant}`,
  text`${lapse} ${relation} ${lapse}`,
  text`${lapse}.${oneOf('toDays', 'toHours', 'toMinutes', 'toSeconds', 'toMilliseconds')}() ${relation} ${fixed}`,
)

const plainTest = oneof(
  text`context.args.account like "${oneOf('*', 'a*', '*a', 'a*a', 'ab*ba', '*b*a*', 'a', 'é\\*', '*b')}"`,
  text`context.args.account ${oneOf('==', '!=')} "${word}"`,
  text`(context.args has lat && context.args.lat.${oneOf('lessThan', 'lessThanOrEqual', 'greaterThan', 'greaterThanOrEqual')}(decimal("${decimal}")))`,
  text`(context.args has lat && [decimal("${decimal}")].contains(context.args.lat))`,
  text`(context.args has labels && context.args.labels${oneof(text`.${oneOf('containsAll', 'containsAny')}(${labels})`, text` == ${labels}`, text`.contains("${word}")`, fc.constant('.isEmpty()'))})`,
  text`{ n: ${fixed}, s: ${labels} } == { s: ${labels}, n: ${fixed} }`,
  text`principal ${oneOf('in', 'is Agent in')} ${entity}`,
  text`${entity} in [principal, Agent::"bob"]`,
  text`(context.facts.kyc has value && context.facts.kyc.value == "${word}")`,
  text`context.facts.kyc.status == "${oneOf('confirmed', 'stale')}"`,
  oneOf('context.args has note', '(context.args has urgent && context.args.urgent)', 'principal has user'),
  oneOf('action in Action::"money"', 'action != Action::"debit"', 'context.meters.sales has limit'),
  oneOf('resource == Upstream::"bank"', 'context.meters.calls.charged'),
)

const { test } = fc.letrec((tie) => ({
  sum: oneof(
    { maxDepth: 3, depthSize: 'small' },
    { arbitrary: reading, weight: 5 },
    { arbitrary: fixed, weight: 3 },
    text`(${tie('sum')} ${oneOf('+', '-')} ${tie('sum')})`,
    text`(${tie('sum')} * ${fixed})`,
    text`(${fixed} * -(${tie('sum')}))`,
    text`(if ${tie('test')} then ${tie('sum')} else ${tie('sum')})`,
  ),
  test: oneof(
    { maxDepth: 3, depthSize: 'small' },
    { arbitrary: text`${reading} ${relation} ${fixed}`, weight: 1 },
    { arbitrary: text`${tie('sum')} ${relation} ${tie('sum')}`, weight: 4 },
    { arbitrary: plainTest, weight: 3 },
    timeTest,
    { arbitrary: text`(${tie('test')} ${oneOf('&&', '||')} ${tie('test')})`, weight: 3 },
    text`!(${tie('test')})`,
    text`(${tie('test')}) == (${tie('test')})`,
    text`(if ${tie('test')} then ${tie('test')} else ${tie('test')})`,
  ),
}))

const rule = text`${oneOf('permit', 'forbid', '@shadow forbid')} (principal, action == Action::"debit", resource) ${oneOf('when', 'unless')} { ${test} };`

export const ruleFiles = fc
  .array(rule, { minLength: 1, maxLength: 4 })
  .map((rules) => rules.map((written, at) => `@id("r${at}") ${written}`).join('\n'))

/** Skips the case if a rule can never apply, which is the one mistake that these rules can have. */
export function policyOf(ruleFile) {
  const tools = [{ ...DEBIT, charges: { spend: { amount: '1' }, calls: { amount: '1' } } }]
  const meters = { spend: meter({ limit: 9 }), sales: meter(), calls: meter() }
  try {
    return policyFor(ruleFile, { tools, meters, timezone: 'Europe/Berlin' })
  } catch (error) {
    const isImpossible = ({ message }) => message.includes('can never apply')
    fc.pre(!(error instanceof ConfigError && error.diagnostics.every(isImpossible)))
    throw error
  }
}

const small = integer({ min: 0, max: 6 })
const maybe = (arbitrary) => option(arbitrary, { nil: undefined })
const terms = (limit) => record({ charge: rarely(small, huge, 40), charged: fc.boolean(), limit })

/** All that guards do not cover. */
export const calls = record({
  args: record(
    {
      account: word,
      amount: rarely(integer({ min: -2, max: 6 }), huge),
      lat: oneOf(-1.5, 0, 0.0001, 1.5, 2),
      note: oneOf(null, 'x'),
      urgent: fc.boolean(),
      labels: fc.array(word, { maxLength: 3 }),
    },
    { requiredKeys: ['account', 'amount'] },
  ),
  principal: record({
    id: oneOf('alice', 'bob'),
    tenant: oneOf('default', 'acme'),
    trust: integer({ min: 1, max: 3 }),
    groups: fc.subarray(['staff', 'x']),
    scopes: fc.array(word, { maxLength: 3 }),
    user: maybe(word),
    attributes: rarely(record({ allowance: small }), fc.constant({}), 40),
  }),
  facts: record({ kyc: record({ status: oneOf('confirmed', 'stale'), version: small, value: word }) }),
  meters: record({ spend: terms(small), sales: terms(maybe(small)), calls: terms(maybe(small)) }),
})

const readings = rarely(
  record({ committed: small, held: small }),
  fc.tuple(huge, small, small).map(([most, less, held]) => ({ committed: most - less - held, held })),
  20,
)

export const states = record({
  readings: record({ spend: readings, sales: readings, calls: readings }),
  now: oneof(integer({ min: -4000, max: 4000 }), integer({ min: -1e8, max: 1e8 })).map((ms) => NOON + ms),
})

/** What `question` takes. */
export function given(call, { readings, now }) {
  const meters = Object.entries(call.meters).map(([name, terms]) => [name, { ...terms, ...readings[name] }])
  return { ...call, meters: Object.fromEntries(meters), now }
}

export function verdictOf({ permitted, permits, forbids, errors }) {
  return { permitted, permits: permits.map(({ id }) => id), forbids: forbids.map(({ id }) => id), errors }
}
