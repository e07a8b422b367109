import fc from 'fast-check'
import { expect, it } from 'vitest'
import { atOnce } from './pausable.ts'
import { packing, unpacked } from './source-text.ts'

const name = fc.oneof(
  fc.constantFrom('__proto__', 'constructor', '7', 'a\nb', 'Zoë'),
  fc.string({ unit: 'binary' }),
)
const section = fc
  .array(fc.tuple(name, fc.jsonValue({ maxDepth: 1 })), { maxLength: 600, size: 'max' })
  .map(Object.fromEntries)

it('gives back any source that was packed, in its order', () => {
  fc.assert(
    fc.property(fc.record({ mode: name, agents: section, operators: section, tools: section }), (source) => {
      const stored = JSON.stringify({ generation: 3, source: atOnce(packing(source)) })

      expect(JSON.stringify(unpacked(JSON.parse(stored)))).toBe(JSON.stringify({ generation: 3, source }))
    }),
    { seed: 1, numRuns: 20 },
  )
})

it('refuses a packed source that was cut short', () => {
  const source = atOnce(packing({ agents: { alice: {} }, tools: { debit: {} } }))

  expect(() => unpacked({ source: source.slice(0, -8) })).toThrow('unexpected end')
})
