import { expect, it } from 'vitest'
import { decide, forbidding, forbids, tool } from '../../test/policy/bundle.ts'
import { parseJson } from '../arguments/json.ts'

const sent = (text) => ({ args: parseJson(text, 32) })

it.each(['{"amount":5,"lat":48.85661,"note":null}', '{"amount":5.0}', '{"amount":0.5e1,"note":"x"}'])(
  'converts only what rules read of %s',
  (text) => {
    expect(forbids(forbidding('context.args.amount == 5'), sent(text))).toEqual(['rule'])
  },
)

it.each([
  ['context.args.amount > 100', '{"amount":"500"}', 'a whole number'],
  ['context.args.amount > 100', '{"amount":9007199254740993}', 'a whole number'],
  [
    'context.args has lat && context.args.lat.lessThan(decimal("1.0"))',
    '{"lat":0.99999}',
    '4 decimal places',
  ],
])('under %s, refuses %s and does not round it', (condition, text, wanted) => {
  expect(decide(forbidding(condition), sent(text))).toMatchObject({
    code: 'invalid_arguments',
    message: expect.stringContaining(wanted),
  })
})

it('takes null for absent', () => {
  const policy = forbidding('context.args has note')

  expect([forbids(policy, sent('{"note":null}')), forbids(policy, sent('{"note":""}'))]).toEqual([
    [],
    ['rule'],
  ])
})

it('does not let an argument pass for an entity', () => {
  const text = { type: 'string' }
  const owner = {
    properties: { __entity: { properties: { type: text, id: text } }, name: text },
    type: 'object',
  }
  const policy = forbidding('[context.args.owner].contains(context.args.owner)', {
    tools: [tool('t', { owner })],
  })

  expect(decide(policy, sent('{"owner":{"__entity":{"type":"Agent","id":"alice"}}}'))).toMatchObject({
    code: 'invalid_arguments',
  })
})
