// Builds the gateway and the benchmark into a folder of their own, runs the benchmark, and deletes the folder.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const folder = `.build-bench-${process.pid}`
process.on('exit', () => rmSync(join(root, folder), { recursive: true, force: true }))

execFileSync(process.execPath, [join(root, 'scripts/build.mjs'), folder, '--noCheck'], { stdio: 'inherit' })
await build({
  absWorkingDir: root,
  entryPoints: ['bench/main.ts', 'bench/baselines/server.ts'],
  outdir: join(folder, 'bench'),
  bundle: true,
  packages: 'external',
  // The ensure-* scripts find .tools/ from their own place. The bundle is as deep in the checkout as bench/rig/ is.
  external: ['*.mjs'],
  platform: 'node',
  format: 'esm',
})
await import(pathToFileURL(join(root, folder, 'bench/main.js')).href)
