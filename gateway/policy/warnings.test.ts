import { expect, it } from 'vitest'
import { bundle, DEBIT, meter, PERMIT_ALL } from '../../test/policy/bundle.ts'
import { describeDiagnostic } from '../model/diagnostic.ts'
import { compilePolicies } from './compile.ts'

function warningsOf(text, { spend = meter({ limit: 50 }), amount = 'args.amount', ...more } = {}) {
  const tools = [{ ...DEBIT, charges: { spend: { amount } } }]
  return compilePolicies(bundle(text, { tools, meters: { spend }, ...more }))
    .warnings()
    .map(describeDiagnostic)
}

const withRule = (rule) =>
  `${PERMIT_ALL}\n${rule.replace(' ', ' (principal, action, resource) ').replaceAll('$', 'context.meters.spend.')};`
const once = (part) => [expect.stringContaining(part)]

it('warns of a tool that nothing permits', () => {
  expect(warningsOf('forbid (principal, action, resource);')).toEqual(
    once('No rule permits the tool "debit"'),
  )
  expect(warningsOf('permit (principal, action in Action::"money", resource);')).toEqual([])
})

it('warns of a meter that nothing limits, or nothing charges', () => {
  const meters = { spend: meter({ limit: 1 }), idle: meter({ limit: 1 }) }

  expect(warningsOf(PERMIT_ALL, { spend: meter() })).toEqual(once('Nothing limits the meter "spend"'))
  expect(warningsOf(withRule('forbid when { $after > 5 }'), { spend: meter() })).toEqual([])
  expect(warningsOf(PERMIT_ALL, { meters })).toEqual(once('No tool charges the meter "idle"'))
})

it.each([
  'forbid when { $committed > 5 }',
  'forbid when { $committed != 0 }',
  'forbid unless { $committed + 1 <= 5 }',
  'permit when { 5 > $committed * 2 }',
  'permit when { $committed == 0 }',
])('warns of a ceiling or a prohibition on committed: %s', (rule) => {
  expect(warningsOf(withRule(rule))).toEqual(once('should read context.meters.spend.used'))
})

it.each(['permit when { $used > 0 }', 'forbid when { $used == 0 }', 'forbid unless { $after >= 3 }'])(
  'warns of a prerequisite on used: %s',
  (rule) => {
    expect(warningsOf(withRule(rule))).toEqual(once('should read context.meters.spend.committed'))
  },
)

it.each([
  'forbid when { $after > 5 }',
  'forbid when { $committed + $held > 5 }',
  'forbid when { $committed == 0 }',
  'permit when { !($used > 5) && $committed > 0 }',
])('has nothing to say of %s', (rule) => {
  expect(warningsOf(withRule(rule))).toEqual([])
})

it.each([
  [{ kind: 'rolling', ms: 60_000 }, 'effects', '1', 1],
  [{ kind: 'calendar', unit: 'hour', timezone: 'UTC' }, 'effects', '1', 1],
  [{ kind: 'rolling', ms: 60_000 }, 'attempts', '1', 0],
  [{ kind: 'rolling', ms: 60_000 }, 'effects', 'args.amount', 0],
  [{ kind: 'calendar', unit: 'day', timezone: 'UTC' }, 'effects', '1', 0],
])('over %j, counting %s of %s, asks for counts: attempts %i times', (window, counts, amount, times) => {
  const spend = meter({ window, counts, limit: 5 })

  expect(warningsOf(PERMIT_ALL, { spend, amount })).toEqual(times ? once('Add "counts: attempts".') : [])
})

it('warns of a group that no agent is in, unless an issuer may bring one', () => {
  const text = withRule('forbid when { principal in Group::"staf" }')
  const issuers = [{ issuer: 'i', audience: 'a', claims: { id: 'sub', attributes: {} } }]

  expect(warningsOf(text)).toEqual(once('Did you mean "staff"?'))
  expect(warningsOf(text, { issuers })).toEqual([])
})
