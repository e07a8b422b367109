import { randomBytes } from 'node:crypto'
import { Argument, Command, InvalidArgumentError } from 'commander'
import { Rig } from '../rig/rig.ts'
import { runStage, type StageResult } from './stage.ts'
import { TOPOLOGIES, type TopologyName } from './topologies.ts'

const DEFAULT_TOPOLOGIES: TopologyName[] = ['single', 'sentinel', 'cluster']
const EXAMPLES = 5

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.')
  return Number(text)
}

function printTable(results: readonly StageResult[]): void {
  const rows: Record<string, Record<string, number>> = {}
  for (const part of ['faults', 'figures', 'breaches'] as const) {
    for (const result of results) {
      for (const [name, value] of Object.entries(result[part])) {
        const count = typeof value === 'number' ? value : value.length
        const { total = 0, ...others } = rows[name] ?? {}
        rows[name] = { total: total + count, ...others, [result.topology]: count }
      }
    }
  }
  console.table(rows, [...results.map(({ topology }) => topology), 'total'])
}

const program = new Command('npm run chaos --')
  .description(
    'Breaks gateways, Redis and an upstream under load, then checks the books. See docs/guarantees.md.',
  )
  .addArgument(new Argument('[topologies...]').choices(Object.keys(TOPOLOGIES)).default(DEFAULT_TOPOLOGIES))
  .option('--calls <n>', 'the least number of calls decided, over all topologies', wholeNumber, 100_000)
  .option('--faults <n>', 'the least number of faults, over all topologies', wholeNumber, 50)
  .option('--wait-replicas <n>', "the store's wait_replicas", wholeNumber, 1)
  .option('--seed <text>', 'chooses orders, victims and lengths of faults (default: a new one)')
  .option('--minutes <n>', 'give up after this long', wholeNumber, 30)
  .option('--json', 'print the results as JSON')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()

const { calls, faults, waitReplicas, minutes, json, seed = randomBytes(4).toString('hex') } = program.opts()
const topologies: TopologyName[] = program.processedArgs[0]
const share = (total: number): number => Math.ceil(total / topologies.length)

// Exiting kills every child and deletes the scratch folder.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130))
function giveUp(why: unknown): never {
  console.error(`The run with seed ${seed} did not finish.`, why)
  process.exit(1)
}
setTimeout(giveUp, minutes * 60_000, `It took more than ${minutes} minutes.`)

console.error(`Seed ${seed}, wait_replicas: ${waitReplicas}`)
const results: StageResult[] = []
for (const topology of topologies) {
  const plan = { topology, seed, waitReplicas, calls: share(calls), faults: share(faults) }
  const result = await Rig.run((rig) => {
    // The Redis servers' folders then go with the rig's, however the run ends.
    process.env.TMPDIR = rig.folder()
    return runStage(rig, plan).catch(giveUp)
  })
  results.push(result)
}

const breaches = results.flatMap(({ topology, breaches }) =>
  Object.entries(breaches).flatMap(([name, cases]) =>
    cases.slice(0, EXAMPLES).map((example) => `${topology}. ${name}. ${example}`),
  ),
)
if (json) console.log(JSON.stringify({ seed, ok: breaches.length === 0, results }))
else {
  printTable(results)
  console.log([...breaches, `${breaches.length === 0 ? 'Passed' : 'Failed'} with seed ${seed}.`].join('\n'))
}
process.exit(breaches.length === 0 ? 0 : 1)
