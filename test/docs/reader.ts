// Someone who follows a page of the manual in one terminal. Only the ports differ from what it says.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { symlinkSync } from 'node:fs'
import { basename, delimiter, join } from 'node:path'
import { expect } from 'vitest'
import { ensureProgram } from '../../scripts/ensure-program.mjs'
import { afterTest, tempFolder, writeFiles } from '../support/after-test.ts'
import { builtCli, root } from '../support/build.ts'
import { client } from '../support/client.ts'
import { examplesOf } from '../support/markdown.ts'
import { inherited, movePorts } from '../support/programs.ts'

const DONE = '<the block has ended>'
const PATIENCE = { timeout: 90_000 }

/** One shell, so that variables and background jobs last from block to block. A failing command ends it. */
function openTerminal(cwd: string, env: Record<string, string>) {
  const scripts = tempFolder()
  const shell = spawn('sh', ['-e'], { cwd, env: { ...inherited, ...env }, detached: true })
  const closed = once(shell, 'close')
  // It leads a process group of its own, which has its background jobs. They end with it, even after Ctrl-C.
  shell.stdin.write("trap 'kill -s KILL 0' EXIT\n")
  const hasEnded = () => shell.exitCode !== null || shell.signalCode !== null
  afterTest(() => {
    if (!hasEnded()) process.kill(-shell.pid, 'SIGKILL')
    return closed
  })
  let output = ''
  let screen = ''
  shell.stdout.setEncoding('utf8').on('data', (chunk) => (output += chunk))
  for (const stream of [shell.stdout, shell.stderr]) stream.on('data', (chunk) => (screen += chunk))

  /** Resolves with the block's standard output. */
  async function type(block: string) {
    output = ''
    writeFiles(scripts, { 'block.sh': block })
    shell.stdin.write(`. '${scripts}/block.sh' < /dev/null; printf '${DONE}'\n`)
    await expect.poll(() => output.includes(DONE) || hasEnded(), PATIENCE).toBe(true)
    expect(output, screen).toContain(DONE)
    return output.split(DONE)[0]
  }
  const shown = (text: string) => expect.poll(() => screen, PATIENCE).toContain(text)
  return { type, shown }
}

export async function follow(page: string, env: Record<string, string> = {}, programs: string[] = []) {
  const bin = tempFolder()
  const usual = ['curl', 'openssl'].map((name) => ensureProgram({ name, apt: name, brew: name, conda: name }))
  for (const file of [...usual, ...programs]) symlinkSync(file, join(bin, basename(file)))
  symlinkSync(process.execPath, join(bin, 'node'))
  symlinkSync(builtCli(), join(bin, 'holdgate'))
  const cwd = tempFolder()
  symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'))

  const { url, move } = await movePorts(8080, 8081, 8082, 9000)
  const PATH = [bin, join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter)
  const addresses = {
    HOLDGATE_LISTEN: move('8080'),
    HOLDGATE_ADMIN_LISTEN: move('8081'),
    BANK_URL: url(9000),
  }
  const { type, shown } = openTerminal(cwd, { ...addresses, ...env, PATH, no_proxy: '*' })

  return {
    cwd,
    url,
    type,
    shown,
    example: (text: string, from = page) => move(examplesOf(from)(text)),
    /** Writes holdgate.yaml and other files. Pages leave the gateway's ports at their defaults. */
    save(config: string, files: Record<string, string> = {}) {
      writeFiles(cwd, { 'holdgate.yaml': move('listen: 8080\nadmin_listen: 8081\n') + config, ...files })
    },
    /** Types a block that ends with `holdgate serve`, and leaves that running. */
    async serve(block = 'holdgate serve') {
      await type(block.replace(/ ?&?\s*$/, ' &'))
      await shown('Listening')
    },
    bankTotals: async () => (await client(() => url(9000), undefined).get('/totals')).body,
  }
}
