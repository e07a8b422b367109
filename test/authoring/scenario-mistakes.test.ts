import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { bankConfig } from '../support/gateway.ts'
import { debit, project, scenarios } from './project.ts'

const PASSING = scenarios([`{ ${debit(5)}, expect: committed }`])
const bank = bankConfig('')
const withDebit = (change: object) => ({ tools: { debit: { ...bank.tools.debit, ...change } } })

describe('a wrong expectation', () => {
  const WRONG: [string[], string][] = [
    [[`{ ${debit(5)}, expect: denied }`], 'Expected denied, but the call is committed.'],
    [[`{ ${debit(5)}, expect: { code: frozen } }`], 'Expected the code frozen'],
    [[`{ ${debit(60)}, expect: { rules: [large] } }`], 'but the call has [limit:team_spend]'],
    [[`{ ${debit(60)}, expect: { rules: [] } }`], 'Expected the rules []'],
    [[`{ ${debit(5)}, expect: { shadow: [large] } }`], 'Expected the shadow rules [large]'],
    [[`{ ${debit(5)}, expect: { sent: 0 } }`], 'Expected 0 sent'],
    [
      [`{ ${debit(5)}, expect: { meters: { team_spend: { research: 4 } } } }`],
      'to have used 4, but it has 5',
    ],
    [
      [`{ ${debit(5)}, expect: { meters: { team_spend: { research: { held: 5 } } } } }`],
      'to have held 5, but it has 0',
    ],
    [[`{ ${debit(20)}, times: 3, expect: committed }`], 'call 3 of 3 is denied'],
    [
      [`{ race: [{ ${debit(20)}, times: 3 }], expect: { committed: 2 } }`],
      'but found 1 denied and 2 committed',
    ],
    [['{ agent: alice, call: debit, args: { account: a, amout: 60 }, expect: denied }'], 'not by a rule'],
    [
      [`{ ${debit(5)}, expect: { meters: { by_account: { acne: 0 } } } }`],
      'has used by_account for acne. Did you mean "acme"?',
    ],
    [
      ['set: { facts: { open: true } }', 'expect: { facts: { open: stale } }'],
      'to have status "stale", but it has "confirmed"',
    ],
    [[`{ ${debit(5)}, expect: committed }`, 'reject: olga'], 'This step was refused (wrong_state)'],
    [[`{ ${debit(5)}, expect: committed }`, 'finish: ok'], 'not waiting at the upstream'],
    [[`{ ${debit(5)}, expect: committed }`, 'wait: 2029-01-01'], 'Time cannot go back'],
  ]

  it('fails its test, whatever it is about', async () => {
    const change = {
      meters: { ...bank.meters, by_account: { per: ['args.account'], window: 'day', limit: 1000 } },
      facts: { open: { type: 'boolean' } },
      ...withDebit({ charges: { team_spend: 'args.amount', by_account: 1 } }),
    }
    const { code, tests } = await project(
      { 'a.test.yaml': scenarios(...WRONG.map(([steps]) => steps)) },
      change,
    ).json('test')
    expect(tests.map(({ failure }) => failure?.message)).toEqual(
      WRONG.map(([, text]) => expect.stringContaining(text)),
    )
    expect(code).toBe(1)
  })

  it('is shown with its line and what the rules compared, in JUnit too', async () => {
    const text = scenarios([`{ ${debit(30)}, expect: committed }`], [`{ ${debit(1)}, expect: committed }`])
    const { run, cwd } = project({ 'a.test.yaml': text.replace('test 1', '"<a> & \\"b\\" \\e[2J"') })
    const { code, stdout } = await run('test', '--junit', 'reports/rules.xml')

    expect(code).toBe(1)
    expect(stdout).toMatch(
      /a\.test\.yaml:4:\d+: error: Expected committed, but the call is pending for large\./,
    )
    expect(stdout).toContain('context.args.amount > 20: true (30 against 20)')
    expect(stdout).toContain('1 passed, 1 failed.')
    expect(stdout).not.toContain('\x1b')
    const xml = readFileSync(join(cwd, 'reports/rules.xml'), 'utf8')
    expect(xml).toContain('<testsuite name="a.test.yaml" tests="2" failures="1"')
    expect(xml).toContain(
      '<testcase name="&#60;a&#62; &#38; &#34;b&#34; \\u001b[2J" classname="a.test.yaml" file="a.test.yaml" line="2"',
    )
    expect(xml.match(/<failure message="Expected committed/g)).toHaveLength(1)
  })
})

it('refuses every slip before it runs anything, with a line and a suggestion', async () => {
  const SLIPS: [step: string, told: string][] = [
    [`{ ${debit(5)}, expect: comitted }`, 'Did you mean "committed"?'],
    [`{ ${debit(5)}, expct: committed }`, 'Did you mean "expect"?'],
    [`{ ${debit(5)} }`, 'expect is missing'],
    [`{ ${debit(5)}, expect: }`, 'expect is empty'],
    [`{ ${debit(5)}, expect: {} }`, 'at least one entry'],
    [`{ ${debit(5)}, expect: { stat: denied } }`, 'Did you mean "state"?'],
    [`{ ${debit(5)}, expect: { code: limit_exceded } }`, 'Did you mean "limit_exceeded"?'],
    [`{ ${debit(5)}, expect: { rules: [larg] } }`, 'Did you mean "large"?'],
    [`{ ${debit(5)}, expect: { meters: { team_spent: { research: 0 } } } }`, 'Did you mean "team_spend"?'],
    [`{ ${debit(5)}, expect: { meters: { team_spend: { reserch: 0 } } } }`, 'Did you mean "research"?'],
    [
      `{ ${debit(5)}, expect: { meters: { team_spend: { research: { helt: 0 } } } } }`,
      'Did you mean "held"?',
    ],
    [`{ ${debit(5)}, expect: { meters: { team_spend: {} } } }`, 'at least one entry'],
    [`{ ${debit(5)}, expect: { meters: { team_spend: 5 } } }`, 'as in { research: … }'],
    [`{ ${debit(5)}, upstream: timout, expect: in_doubt }`, 'Did you mean "timeout"?'],
    [`{ ${debit(5)}, times: 1000000, expect: denied }`, 'from 1 to 10000'],
    [`{ ${debit(5, 'alise')}, expect: denied }`, 'Did you mean "alice"?'],
    ['{ agent: alice, call: debt, expect: denied }', 'Did you mean "debit"?'],
    ['{ agent: alice, cal: debit, expect: denied }', 'Did you mean "call"?'],
    ['{ agent: alice, call: debit, args: [1], expect: denied }', 'must be a JSON object'],
    ['{ aprove: olga, expect: committed }', 'Did you mean "approve"?'],
    ['{ approve: olga, expect: committed }', 'none comes before it'],
    ['{ approve: olga, of: big, expect: committed }', 'No earlier call is named "big"'],
    ['{ race: [], expect: denied }', 'a list of calls'],
    ['{ wait: 1 day, expect: { sent: 0 } }', 'Write it as 30s'],
    ['{ wait: 2030-02-30, expect: { sent: 0 } }', 'a duration or a time'],
    ['committed', 'does not say what to do'],
  ]
  const files = { 'a.test.yaml': scenarios(...SLIPS.map(([step]) => [step])), 'b.test.yaml': PASSING }
  const { code, errors, tests } = await project(files).json('test')

  expect(
    errors.map(({ file, line, message, suggestion }) => [file, line, `${message} ${suggestion}`]),
  ).toEqual(SLIPS.map(([, told], at) => ['a.test.yaml', 4 + at * 3, expect.stringContaining(told)]))
  expect([code, tests]).toEqual([2, undefined])
})

it("refuses a key on a test's own agent or operator", async () => {
  const holders = `agents:
  bob: { key: hunter2, attributes: { team: research } }
operators:
  omar: { key_sha256: ${'a'.repeat(64)} }
`
  const { code, errors } = await project({ 'a.test.yaml': holders + PASSING }).json('test')

  expect(errors.map(({ line, message }) => [line, message])).toEqual([
    [2, 'In a test, agents have no key.'],
    [4, 'In a test, operators have no key_sha256.'],
  ])
  expect(code).toBe(2)
})

it('refuses a run that would check nothing', async () => {
  const { run } = project({
    'a/empty.test.yaml': '',
    'b/idle.test.yaml': scenarios(['wait: 1h']),
    'c/notes.txt': '',
    'd/ok.test.yaml': PASSING,
  })
  const runs = await Promise.all(
    [['a'], ['b'], ['c'], ['gone.yaml'], ['d', '--name', 'tset 1']].map((args) => run('test', ...args)),
  )
  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(
    [
      'tests is missing',
      'This test expects nothing',
      'There are no tests in',
      'it does not exist',
      'Did you mean "test 1"?',
    ].map((text) => [2, expect.stringContaining(text)]),
  )
})

it('names the rules that no test exercised, and fails on them with --strict', async () => {
  const { run, json, cwd } = project({ 'a.test.yaml': scenarios([`{ ${debit(30)}, expect: pending }`]) })
  expect(await json('test')).toMatchObject({ code: 0, ok: true, unexercised: ['limit:team_spend'] })
  const strict = await run('test', '--strict')
  expect([strict.code, strict.stdout]).toEqual([
    1,
    expect.stringContaining('No test exercised:\n  limit:team_spend'),
  ])
  expect(readdirSync(cwd).sort()).toEqual(['a.test.yaml', 'holdgate.yaml', 'rules.cedar'])
})

it('finds files as editors save them, and leaves other projects alone', async () => {
  const { json } = project({
    'bom.test.yaml': `\ufeff${PASSING.replaceAll('\n', '\r\n')}`,
    'more/Wide.Test.YML': Buffer.from(`\ufeff${PASSING.replace('committed', 'Committed')}`, 'utf16le'),
    'node_modules/x/a.test.yaml': 'no',
    'other/holdgate.yaml': '',
    'other/a.test.yaml': 'no',
  })
  expect(await json('test')).toMatchObject({
    code: 0,
    tests: [{ file: 'bom.test.yaml' }, { file: 'more/Wide.Test.YML' }],
  })
})
