import { describe, expect, it } from 'vitest'
import { parseArgs } from './json.ts'
import { checkInputSchema, compileInput } from './schema.ts'

const problem = (schema, body) => compileInput(schema)(parseArgs(body, 32).value)?.message
const one = (schema) => ({ type: 'object', required: ['x'], properties: { x: schema } })
const DEBIT = {
  type: 'object',
  required: ['amount'],
  properties: {
    amount: { type: 'integer', minimum: 1 },
    lat: { type: 'number' },
    note: { type: ['string', 'null'] },
    items: { type: 'array', items: { properties: { qty: { type: 'integer' } } } },
  },
}

describe('compileInput', () => {
  it.each(['{"amount":5,"lat":48.85661,"note":null}', '{"amount":5.0}', '{"amount":5e0}'])(
    'accepts %s',
    (body) => {
      expect(problem(DEBIT, body)).toBeUndefined()
    },
  )

  it.each([
    ['{"amount":"500"}', 'Argument amount must be an integer, not a string.'],
    ['{}', 'Argument amount is required.'],
    ['{"amount":null}', 'not null'],
    ['{"amount":-50}', 'at least 1'],
    ['{"amount":1.0000000000000001}', 'not a fraction'],
    ['{"amount":1,"Amount":900}', 'only by case'],
    ['{"amount":1,"amont":2}', 'Did you mean "amount"?'],
    ['{"amount":1,"__proto__":{}}', 'is not declared'],
    ['{"amount":1,"items":[{"qty":1,"free":true}]}', 'Argument items[0].free is not declared'],
  ])('refuses %s', (body, cause) => {
    expect(problem(DEBIT, body)).toContain(cause)
  })

  it('lets other keys into an open object, but no twin of a declared one', () => {
    const open = { ...DEBIT, additionalProperties: true }
    expect(problem(open, '{"amount":1,"other":{"deep":1}}')).toBeUndefined()
    expect(problem(open, '{"amount":1,"AMOUNT":900}')).toContain('only by case')
    expect(problem(open, '{"amount":1,"itemſ":[]}')).toContain('only by case')
  })

  it('judges numbers by their digits', () => {
    expect(problem(one({ maximum: 100 }), '{"x":100.00000000000000001}')).toContain('at most 100')
    expect(problem(one({ multipleOf: 0.01 }), '{"x":0.07}')).toBeUndefined()
    expect(problem(one({ multipleOf: 0.01 }), '{"x":0.075}')).toContain('a multiple of 0.01')
    expect(problem(one({ enum: [5] }), '{"x":5.0}')).toBeUndefined()
    expect(problem(one({ uniqueItems: true }), '{"x":[1,1.0]}')).toContain('same item twice')
  })

  it.each([
    '/repo/out/../x',
    '/repo/./x',
    '/repo//x',
    'repo/x',
    '/repo/out/..',
    '/repo/out/..\\x',
    '/a\0',
    '',
  ])('refuses the path %j', (x) => {
    expect(problem(one({ type: 'string', format: 'path' }), JSON.stringify({ x }))).toContain(
      'normalized path',
    )
  })

  it.each(['/', '/repo/out/', '/repo/.git/é..txt', 'C:/repo'])('accepts the path %j', (x) => {
    expect(problem(one({ type: 'string', format: 'path' }), JSON.stringify({ x }))).toBeUndefined()
  })

  it('counts a key as declared only by an alternative that fits', () => {
    const card = { required: ['card'], properties: { card: { type: 'string' } } }
    const bank = { required: ['iban'], properties: { iban: { type: 'string' }, fee: { type: 'integer' } } }
    expect(problem({ anyOf: [card, bank] }, '{"iban":"x","fee":1}')).toBeUndefined()
    expect(problem({ anyOf: [card, bank] }, '{"card":"x","fee":"any"}')).toContain(
      'belongs to an alternative',
    )
  })

  it('follows recursive references', () => {
    const tree = {
      ...one({ $ref: '#/$defs/n' }),
      $defs: { n: { properties: { next: { $ref: '#/$defs/n' } } } },
    }
    expect(problem(tree, '{"x":{"next":{"next":{}}}}')).toBeUndefined()
    expect(problem(tree, '{"x":{"next":{"odd":1}}}')).toContain('x.next.odd is not declared')
  })

  it('reads the dialects of OpenAPI 3.0 and draft-04', () => {
    const schema = one({
      type: 'number',
      nullable: true,
      minimum: 0,
      exclusiveMinimum: true,
      format: 'double',
    })
    expect(problem(schema, '{"x":null}')).toBeUndefined()
    expect(problem(schema, '{"x":0}')).toContain('above 0')
  })
})

describe('checkInputSchema', () => {
  it.each([
    [one({ type: 'integer', maximun: 5 }), 'Did you mean "maximum"?'],
    [one({ max: 5 }), 'Did you mean "maximum"?'],
    [one({ type: 'strng' }), 'input.properties.x.type has the unknown type'],
    [one({ required: true }), 'list of property names'],
    [one({ pattern: '(' }), 'bad pattern'],
    [one({ $ref: 'other.json' }), 'points outside'],
    [{ amount: { type: 'integer' } }, 'put it under "properties"'],
    [{ $ref: '#' }, 'loop of references'],
  ])('names the mistake in %j', (schema, cause) => {
    expect(checkInputSchema(schema)).toContain(cause)
  })
})
