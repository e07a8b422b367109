import { describe, expect, it } from 'vitest'
import { runCli } from '../support/cli.ts'
import { bankConfig, keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'
import { project, RULES } from './project.ts'

const imagined = (amount: number | string) => [
  '--agent',
  'alice',
  '--tool',
  'debit',
  '--args',
  `{"account":"a","amount":${amount}}`,
]

describe.each(stores)('against a gateway on $name', (store) => {
  async function start() {
    const bank = await startUpstream()
    const config = { ...bankConfig(bank.url), approvals: { finance: {} } }
    const gateway = await startTestGateway({ store, config, policy: RULES })
    const explain = (...args: string[]) =>
      runCli(['explain', '--url', gateway.adminUrl, ...args], {
        env: { HOLDGATE_OPERATOR_KEY: keyOf('olga') },
      })
    return {
      bank,
      gateway,
      explain,
      debit: (amount: number) => gateway.agent().call('debit', { account: 'a', amount }),
    }
  }

  it('explains a past call by the rules and readings of its time', async () => {
    const { bank, gateway, explain, debit } = await start()
    await debit(20)
    await debit(20)
    const denied = await debit(11)
    await gateway.reload({
      config: bankConfig(bank.url, 500),
      policy: '@id("new") permit (principal, action, resource);',
    })

    const { code, stdout } = await explain(denied.id)
    expect(code).toBe(0)
    expect(stdout).toContain(': denied (limit_exceeded)')
    expect(stdout).toMatch(/limit:team_spend forbids\n.*: true \(51 against 50\)/)
    expect(stdout).toContain(
      'large (rules.cedar:3) does not apply\n    context.args.amount > 20: false (11 against 20)',
    )
    expect(stdout).toContain('team_spend for research: 40 committed + 0 held + 11 for this call = 51 of 50')
    expect(await explain(`c_${'0'.repeat(24)}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('not_found'),
    })
  })

  it('reserves nothing and grants nothing', async () => {
    const { bank, gateway, explain, debit } = await start()
    const pending = await debit(30)
    const journal = async () => (await gateway.operator().get('/v1/journal')).body.items
    const before = await journal()

    const verdicts = await Promise.all(
      [20, 20, 21].map(
        async (amount) => JSON.parse((await explain(...imagined(amount), '--json')).stdout).verdict,
      ),
    )
    const { past, now } = JSON.parse((await explain(pending.id, '--json')).stdout)

    expect(verdicts).toEqual(['release', 'release', 'denied'])
    expect([past.verdict, now.verdict]).toEqual(['pending', 'pending'])
    expect(await journal()).toEqual(before)
    expect((await gateway.agent().get(`/v1/calls/${pending.id}`)).body.state).toBe('pending')
    expect(bank.arrivals).toHaveLength(0)

    // The room that it promised twice is there exactly once.
    expect([(await debit(20)).state, (await debit(20)).state]).toEqual(['committed', 'denied'])
    expect(bank.arrivals).toHaveLength(1)
  })

  it('sends arguments with their digits intact', async () => {
    const { explain } = await start()
    expect((await explain(...imagined('21.0'))).stdout).toContain('waits for approval')
  })
})

describe('from the files alone', () => {
  it('judges an imagined call on empty meters, or from a given state', async () => {
    const { json, run } = project({})
    expect(await json('explain', '--offline', ...imagined(20))).toMatchObject({
      code: 0,
      verdict: 'release',
      rules: ['all'],
    })
    expect((await run('explain', '--offline', ...imagined(21))).stdout).toContain(
      'large (rules.cedar:3) needs approval from finance\n    "Finance must agree."',
    )
    expect(
      await json('explain', '--start', 'spent: { team_spend: { research: 31 } }', ...imagined(20)),
    ).toMatchObject({
      verdict: 'denied',
      readings: { team_spend: { after: 51 } },
    })
  })

  it('names the cause of bad usage', async () => {
    const { run } = project({})
    const mistakes: [string[], string][] = [
      [[], 'Name a past call'],
      [imagined(1), 'or add --offline'],
      [['--offline', 'c_1'], 'Only a running gateway'],
      [['--offline', '--agent', 'alise', '--tool', 'debit'], 'Did you mean "alice"?'],
      [['--offline', ...imagined('')], '--args: '],
      [['--start', 'spend: {}', ...imagined(1)], 'Did you mean "spent"?'],
    ]
    for (const [args, told] of mistakes) {
      expect(await run('explain', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(told) })
    }
  })
})
