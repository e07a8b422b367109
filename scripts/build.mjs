// Compiles gateway/ into dist/, or into the sibling folder that the first argument names.
import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const [folder = 'dist', ...tscFlags] = process.argv.slice(2)
const out = join(root, folder)

rmSync(out, { recursive: true, force: true })
const tsc = spawnSync(
  process.execPath,
  [join(root, 'node_modules/typescript/bin/tsc'), '--outDir', out, ...tscFlags],
  { cwd: root, stdio: ['ignore', 2, 2] },
)
if (tsc.status !== 0) process.exit(tsc.status ?? 1)

for (const file of readdirSync(join(root, 'gateway'), { recursive: true })) {
  if (file.endsWith('.lua')) cpSync(join(root, 'gateway', file), join(out, file))
}
buildSync({
  absWorkingDir: join(root, 'gateway/admin/console'),
  entryPoints: ['main.tsx', 'main.css', 'index.html', 'icon.svg'],
  outdir: join(out, 'admin/console'),
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
})

const bin = join(out, 'cli/main.js')
if (existsSync(bin)) chmodSync(bin, 0o755)
