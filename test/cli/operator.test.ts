// The operators' commands, each as a real process against a running gateway.

import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { tempFolder } from '../support/after-test.ts'
import { runCli } from '../support/cli.ts'
import { keyOf, PERMIT_ALL, stores } from '../support/gateway.ts'
import { debit, FORBID_DEBITS, startBank, toolWith } from '../support/live-bank.ts'
import { readingOf } from '../support/tally.ts'

async function start(setup = {}) {
  const rig = await startBank(setup)
  const env = { HOLDGATE_ADMIN_URL: rig.gateway.adminUrl, HOLDGATE_OPERATOR_KEY: keyOf('olga') }
  return { ...rig, holdgate: (...args: string[]) => runCli(args, { env }) }
}

const printed = (pattern: RegExp, code = 0) => ({ code, stdout: expect.stringMatching(pattern) })
const complained = (pattern: RegExp, code: number) => ({ code, stderr: expect.stringMatching(pattern) })

it('shows the shadow rules that would have stopped a call', async () => {
  const policy = `${PERMIT_ALL} @id("trial") @shadow forbid (principal, action, resource);`
  const { alice, holdgate } = await start({ policy })

  expect(await holdgate('calls', (await debit(alice, 5)).id)).toMatchObject(printed(/In shadow +trial/))
})

describe.each(stores)('on $name', (store) => {
  it('lists, shows, approves and rejects calls', async () => {
    const { alice, bob, holdgate, amounts } = await start({ store })
    const [first, second] = [await debit(alice, 30), await debit(bob, 40)]
    const done = await debit(bob, 5)

    const [list, shown] = await Promise.all([
      holdgate('calls', '--state=pending'),
      holdgate('calls', first.id),
    ])
    expect(list).toMatchObject(printed(new RegExp(`${first.id} .* pending .* alice .*"amount":30`)))
    expect(list.stdout).not.toContain(done.id)
    expect(shown).toMatchObject(printed(/finance, 0 of 1 vote: Debits above 20 need finance\./))
    expect(shown.stdout).toMatch(/When judged .*: 0 \+ 30 of 100\nNow .*: 45 \+ 30 of 100/)

    expect(await holdgate('approve', first.id, '--note', 'Invoice 17')).toMatchObject(
      printed(/State +committed[\s\S]*released by olga "Invoice 17"/),
    )
    expect(JSON.parse((await holdgate('reject', second.id, '--json')).stdout).state).toBe('rejected')
    expect(amounts()).toEqual([5, 30])
  })

  it('resolves one call in doubt, or several after a dry run, and shows the meters', async () => {
    const { alice, bob, bank, holdgate } = await start({ store })
    bank.answerWith(() => 'reset')
    const [first] = [await debit(alice, 1), await debit(bob, 2), await debit(bob, 4), await debit(alice, 8)]

    expect(await holdgate('resolve', first.id, '--outcome=committed')).toMatchObject(
      printed(/State +committed/),
    )
    expect(await holdgate('resolve', '--tool=debti', '--outcome=failed')).toMatchObject(
      printed(/No call in doubt matched/),
    )
    const several = ['resolve', '--agent=bob', '--outcome=failed']
    expect(await holdgate(...several, '--dry-run')).toMatchObject(printed(/Would resolve 2 calls as failed/))
    expect(await readingOf(alice)).toEqual({ committed: 1, held: 14 })
    expect(await holdgate(...several)).toMatchObject(printed(/Resolved 2 calls as failed/))

    expect(await holdgate('meters')).toMatchObject(printed(/team_spend +default +research +9 +1 +8 +100/))
    expect(bank.arrivals).toHaveLength(4)
  })

  it('freezes, fails a drain that times out, and unfreezes', async () => {
    const { alice, bank, holdgate, amounts } = await start({ store })
    const resume = bank.pause()
    const running = debit(alice, 1)
    await expect.poll(amounts).toEqual([1])

    const frozen = await holdgate('freeze', 'agent', 'alice', '--wait=50ms')
    resume()

    expect(frozen).toMatchObject(printed(new RegExp(`1 call still in flight:\n${(await running).id}`), 1))
    await debit(alice, 2)
    expect(await holdgate('unfreeze', 'agent', 'alice')).toMatchObject(printed(/Unfroze the agent alice/))
    await debit(alice, 3)
    expect(amounts()).toEqual([1, 3])
  })

  it('reloads, or says where the mistake is, and exits 1 for a vote that ends in a denial', async () => {
    const { alice, gateway, holdgate, amounts } = await start({ store })
    const { id } = await debit(alice, 30)

    gateway.write({ policy: `${PERMIT_ALL}\nforbid (` })
    expect(await holdgate('reload')).toMatchObject(complained(/rules\.cedar:2/, 2))
    gateway.write({ policy: PERMIT_ALL + FORBID_DEBITS })
    expect(await holdgate('reload')).toMatchObject(printed(/Published generation 2/))

    expect(await holdgate('approve', id)).toMatchObject(printed(/The rule closed forbids it/, 1))
    expect(amounts()).toEqual([])
  })
})

it("shows an agent's text with every digit, and nothing that steers a terminal", async () => {
  const args = { account: 'string', amount: 'integer', ref: 'integer' }
  const { alice, holdgate } = await start({ tools: toolWith('debit', args) })
  const { id } = await alice.call(
    'debit',
    '{"account":"\u202eZoë\u009b","amount":30,"ref":12345678901234567891}',
  )

  for (const { stdout } of await Promise.all([holdgate('calls', id), holdgate('calls', '--json')])) {
    expect(stdout).toContain('"account":"\\u202eZoë\\u009b","amount":30,"ref":12345678901234567891')
  }
})

it('finds the gateway through a configuration whose other variables are not set', async () => {
  const { gateway } = await start()
  const yaml = `admin_listen: ${new URL(gateway.adminUrl).host}\nagents: { alice: { key: "\${ALICE_KEY}" } }\n`
  const config = join(tempFolder({ 'holdgate.yaml': yaml }), 'holdgate.yaml')

  expect(await runCli(['resume', '--config', config, '--key', keyOf('olga')])).toMatchObject(
    printed(/The ledger was not halted/),
  )
})

it('names the cause of a failure, with exit code 1 for a refusal and 2 for bad usage', async () => {
  const { gateway, holdgate } = await start()

  const results = await Promise.all([
    holdgate('calls', '--key', 'wrong'),
    holdgate('freeze', 'tool', 'debit', '--key', keyOf('fred')),
    holdgate('freeze', 'agnet', 'alice'),
    holdgate('resolve', '--outcome=failed'),
    runCli(['meters', '--url', gateway.adminUrl]),
  ])

  expect(results).toMatchObject([
    complained(/unauthenticated/, 1),
    complained(/needs the role admin/, 1),
    complained(/Did you mean .?agent/, 2),
    complained(/Name one call/, 2),
    complained(/HOLDGATE_OPERATOR_KEY/, 2),
  ])
})

it('says that a gateway which hung up may have acted', async () => {
  const { bank, holdgate } = await start()
  bank.answerNext('reset')

  expect(await holdgate('reload', '--url', bank.url)).toMatchObject(complained(/may have taken effect/, 1))
})
