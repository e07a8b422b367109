// Builds the gateway and the benchmark into a folder of their own, runs the benchmark, and deletes the folder.
// With --chaos first, it runs the chaos harness in its place.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const isChaos = process.argv[2] === '--chaos'
if (isChaos) process.argv.splice(2, 1)
const folder = `.build-bench-${process.pid}`
process.on('exit', () => rmSync(join(root, folder), { recursive: true, force: true }))

execFileSync(process.execPath, [join(root, 'scripts/build.mjs'), folder, '--noCheck'], { stdio: 'inherit' })
await build({
  absWorkingDir: root,
  entryPoints: isChaos ? ['bench/chaos/main.ts'] : ['bench/main.ts', 'bench/baselines/server.ts'],
  outdir: join(folder, 'bench'),
  bundle: true,
  packages: 'external',
  // The ensure-* scripts find .tools/ from their own place. The bundle is as deep in the checkout as bench/rig/ is.
  external: ['*.mjs'],
  platform: 'node',
  format: 'esm',
})
await import(pathToFileURL(join(root, folder, 'bench/main.js')).href)
