import { stringify } from 'yaml'
import { tempFolder } from '../support/after-test.ts'
import { runCli } from '../support/cli.ts'
import { bankConfig } from '../support/gateway.ts'

export const RULES = `@id("all") permit (principal, action, resource);

@id("large")
@reason("Finance must agree.")
@approval("finance")
forbid (principal, action == Action::"debit", resource) when { context.args.amount > 20 };
`

export const debit = (amount: number, agent = 'alice') =>
  `agent: ${agent}, call: debit, args: { account: acme, amount: ${amount} }`

/** A scenario file with one test for each list of steps. */
export function scenarios(...tests: string[][]) {
  const written = tests.map(
    (steps, at) =>
      `  - name: test ${at + 1}\n    steps:\n${steps.map((step) => `      - ${step}\n`).join('')}`,
  )
  return `tests:\n${written.join('')}`
}

/** A folder whose secrets, addresses and store are all variables that nobody has set. */
export function project(files: Record<string, string | Uint8Array>, change: object = {}) {
  const { agents, operators, ...rest } = { ...bankConfig('${UNSET_BANK_URL}'), ...change }
  const withKeys = (holders: object) =>
    Object.fromEntries(
      Object.entries(holders).map(([id, holder]) => [id, { key: `\${UNSET_KEY_${id}}`, ...holder }]),
    )
  const config = {
    store: '${UNSET_REDIS_URL}',
    policies: ['rules.cedar'],
    approvals: { finance: {} },
    ...rest,
    agents: withKeys(agents),
    operators: withKeys(operators),
  }
  const cwd = tempFolder({ 'holdgate.yaml': stringify(config), 'rules.cedar': RULES, ...files })
  const run = (...args: string[]) => runCli(args, { cwd })
  async function json(...args: string[]) {
    const { code, stdout } = await run(...args, '--json')
    return { code, ...JSON.parse(stdout) }
  }
  return { cwd, run, json }
}
