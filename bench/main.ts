import { availableParallelism, cpus, loadavg, totalmem } from 'node:os'
import { resolve } from 'node:path'
import { Argument, Command, InvalidArgumentError } from 'commander'
import { figure } from './report/figures.ts'
import { Report } from './report/report.ts'
import { inCheckout } from './rig/rig.ts'
import type { Session } from './suite.ts'
import { against } from './suites/against.ts'
import { runTimeAgents } from './suites/agents.ts'
import { books, follower } from './suites/books.ts'
import { consoleScale } from './suites/console.ts'
import { floods } from './suites/floods.ts'
import { race, scenarios } from './suites/k6.ts'
import { latency } from './suites/latency.ts'
import { llm } from './suites/llm.ts'
import { memory } from './suites/memory.ts'
import { payloads } from './suites/payloads.ts'
import { rate } from './suites/rate.ts'
import { reload } from './suites/reload.ts'
import { scale } from './suites/scale.ts'
import { soak } from './suites/soak.ts'

const SUITES = {
  race,
  rate,
  against,
  latency,
  llm,
  scenarios,
  scale,
  agents: runTimeAgents,
  reload,
  memory,
  payloads,
  floods,
  follower,
  books,
  console: consoleScale,
  soak,
}
const DEFAULT_SUITES = ['race', 'rate', 'latency']

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.')
  return Number(text)
}

function share(text: string): number {
  if (!(Number(text) > 0 && Number(text) <= 1))
    throw new InvalidArgumentError('It must be above 0 and at most 1.')
  return Number(text)
}

const program = new Command('npm run bench --')
  .description('Measures holdgate on this machine, over loopback. See docs/internals/performance.md.')
  .addArgument(new Argument('[suites...]').choices([...Object.keys(SUITES), 'all']).default(DEFAULT_SUITES))
  .option('--seconds <n>', "the length of one timed run (default: the suite's own)", wholeNumber)
  .option('--rounds <n>', 'timed runs for each contender', wholeNumber, 3)
  .option('--fraction <x>', 'shrink counts of keys, calls and rules, for a quick trial', share, 1)
  .option('--commit <rev>', 'what the suite `against` compares this checkout with', '6e312d5')
  .option('--profile', "write each gateway's CPU profile, which slows it", false)
  .option('--out <folder>', 'where the report, chart and profiles go', inCheckout('bench/results'))
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()

const { seconds, rounds, fraction, commit, profile, out } = program.opts()
const named: string[] = program.processedArgs[0]
const report = new Report(resolve(out))
const session: Session = {
  report,
  seconds,
  rounds,
  commit,
  profile,
  sized: (count) => Math.ceil(count * fraction),
}

// Exiting stops every child and deletes the scratch folder.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130))

report.paragraph(
  `${availableParallelism()} cores (${cpus()[0]?.model.trim()}), ${figure(totalmem() / 2 ** 30)} GiB, ` +
    `${process.platform}, Node ${process.version}, load average ${figure(loadavg()[0] ?? 0)} at the start. ` +
    `Figures are medians of ${rounds} rounds (lowest–highest).` +
    (fraction < 1 ? ` Sizes are cut to ${fraction}, so this run does not show that a target is met.` : ''),
)
for (const [name, suite] of Object.entries(SUITES)) {
  if (named.includes(name) || named.includes('all')) await report.suite(name, () => suite(session))
}
console.error(`The results are in ${report.folder}`)
process.exit(report.keptPromises ? 0 : 1)
