// `npm run simulate`: bundles the simulation with the gateway's source, runs it, and deletes the bundle.
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { Command, InvalidArgumentError, Option } from 'commander'
import { build } from 'esbuild'
import { PLANTS } from './plants.mjs'

/** Compiling a bundle and laying out full-size caches take longer than a whole run. These change no decision. */
const SHORTCUTS = [
  {
    file: 'policy/compile.ts',
    find: 'export function compilePolicies(',
    put: `const compiled = new Map()
      $&source) {
        const text = JSON.stringify(source)
        return compiled.get(text) ?? compiled.set(text, compileAfresh(source)).get(text)
      }
      function compileAfresh(`,
  },
  {
    file: 'bundle/tool.ts',
    find: 'export function compileTool(',
    put: `const compiled = new Map()
      $&spec, source, policies) {
        const key = policies.forTool(spec.name)
        return compiled.get(key) ?? compiled.set(key, compileAfresh(spec, source, policies)).get(key)
      }
      function compileAfresh(`,
  },
  { file: 'state/shard-cache.ts', find: 'const MAX_COUNTERS =', put: '$& 32 //' },
  { file: 'state/shard-cache.ts', find: 'const MAX_RECORDS =', put: '$& 32 //' },
  { file: 'audit/verify/lives.ts', find: 'const REMEMBERED_ENDS =', put: '$& 1000 //' },
]

function positive(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999999.')
  return Number(text)
}

const { seeds, from, seed, plant, json } = new Command('npm run simulate --')
  .option('--seeds <count>', 'how many seeds to run', positive, 1000)
  .option('--from <seed>', 'the first of them', positive, 1)
  .option('--seed <seed>', 'run one seed, and print its trace', positive)
  .addOption(new Option('--plant <bug>', 'plant a bug first').choices(Object.keys(PLANTS)))
  .option('--json', 'print the result as JSON')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts()

const root = fileURLToPath(new URL('../..', import.meta.url))
const folder = join(root, `.build-simulation-${process.pid}`)
const edited = new Map()
for (const { file, find, put } of plant ? [...SHORTCUTS, PLANTS[plant]] : SHORTCUTS) {
  const path = join(root, 'gateway', file)
  const text = edited.get(path) ?? readFileSync(path, 'utf8')
  if (text.split(find).length !== 2)
    throw new Error(`gateway/${file} must have this text exactly once: ${find}`)
  edited.set(path, text.replace(find, put))
}
const load = ({ path }) => (edited.has(path) ? { contents: edited.get(path), loader: 'ts' } : undefined)

let simulation
try {
  await build({
    entryPoints: [join(root, 'test/simulation/main.ts')],
    outdir: folder,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    plugins: [{ name: 'edits', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) }],
  })
  simulation = await import(pathToFileURL(join(folder, 'main.js')).href)
} finally {
  rmSync(folder, { recursive: true, force: true })
}
const range = seed === undefined ? { first: from, seeds } : { first: seed, seeds: 1 }
process.exitCode = await simulation.main({ ...range, trace: seed !== undefined, json, plant })
