import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, it } from 'vitest'
import { bundle, forbidding, mistakesIn, PERMIT_ALL, question } from '../../test/policy/bundle.ts'
import { builtCli, root } from '../../test/support/build.ts'
import { PreparsedSet } from './cedar.ts'

const TEST = 'principal.trust == 1'
const chain = (length, joint = ' || ') => Array(length).fill(TEST).join(joint)
const rule = (condition) => `permit (principal, action, resource) when { ${condition} };`
const matches = (policy) => policy.decidePlainly(question(policy)).forbids.length === 1

describe('a rule that Cedar has no stack for', () => {
  it.each([
    ['70 alternatives', chain(70)],
    ['3,000 alternatives', chain(3000)],
    ['70 clauses', chain(70, ' } when { ')],
    ['200 parentheses', `${'('.repeat(200)}${TEST}${')'.repeat(200)}`],
  ])('is refused at load (%s), and the rules in force go on working', (_, condition) => {
    const inForce = forbidding(TEST)
    expect(matches(inForce)).toBe(true)

    expect(mistakesIn(rule(condition))).toMatchObject([
      { line: 1, suggestion: expect.stringContaining('in a set') },
    ])
    expect(matches(inForce)).toBe(true)
  })

  it('is not one within the limit, nor a long set', () => {
    expect(matches(forbidding(chain(60, ' && ')))).toBe(true)
    expect(matches(forbidding(`${'if principal.trust == 2 then false else '.repeat(60)}${TEST}`))).toBe(true)
    expect(matches(forbidding(`[${[...Array(5000).keys()]}].contains(principal.trust)`))).toBe(true)
  })

  it('is an error if it does reach Cedar, and spoils no other', () => {
    const uid = { type: 'Agent', id: 'alice' }
    const entities = [{ uid, attrs: { trust: 1 }, parents: [] }]
    const request = {
      principal: uid,
      action: { type: 'Action', id: 't' },
      resource: uid,
      context: {},
      entities,
    }
    const sound = new PreparsedSet([rule(TEST)])
    expect(sound.evaluate(request).matched.size).toBe(1)

    expect(new PreparsedSet([rule(chain(600))]).evaluate(request).errors.get(0)).toContain('Cedar gave up')
    expect(sound.evaluate(request).matched.size).toBe(1)
  })
})

// In a process of its own, since the failure is an abort in V8: Node 20 dies here without the flag that cedar.ts sets.
it('sustains load without crashing Node', async () => {
  const source = bundle(
    `${PERMIT_ALL} forbid (principal, action, resource) when { context.meters.spend.after > 40 };`,
  )
  const given = {
    compiler: join(builtCli(), '../../policy/compile.js'),
    source,
    asked: question(forbidding(TEST)),
  }

  const { stdout } = await promisify(execFile)(process.execPath, [
    '--allow-natives-syntax',
    join(root, 'test/policy/sustained-load.mjs'),
    JSON.stringify(given),
  ])

  expect(JSON.parse(stdout)).toEqual({ evaluations: 10_000, forbidden: 6000, deoptimizations: 10 })
})
