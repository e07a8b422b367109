// Programs as a user starts them, and loopback ports to stand in for the ones that files and guides name.

import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { afterTest, tempFolder } from './after-test.ts'
import { root } from './build.ts'
import { freePort } from './ports.ts'

interface Place {
  cwd?: string
  env?: Record<string, string | undefined>
}

/** Without what `npm run`, git or the test runner would tell a child about this checkout. */
export const inherited = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(HOLDGATE_|OTEL_|GIT_|NODE_ENV$|npm_(package|lifecycle|config_(local_|global_)?prefix))/.test(name),
  ),
)

/** Resolves with its standard output, and rejects with its standard error if it fails. */
export async function run([program, ...args]: string[], { cwd, env }: Place = {}) {
  return (await promisify(execFile)(program, args, { cwd, env: { ...inherited, ...env } })).stdout
}

/** A server, which is killed when the test ends. */
export function launch([program, ...args]: string[], { cwd, env }: Place = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { ...inherited, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  const ended = once(child, 'close').then(([code]) => code)
  const stop = (signal: NodeJS.Signals) => {
    child.kill(signal)
    return ended
  }
  afterTest(() => stop('SIGKILL'))
  const printed = async (text: string) => {
    await expect.poll(() => output.includes(text) || child.stderr.closed, { timeout: 90_000 }).toBe(true)
    expect(output).toContain(text)
  }
  return { stop, printed }
}

export const accepts = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(!!socket.end()))
    socket.on('error', () => resolve(false))
  })

/** Gives each port a free one, and moves text that names it, on any host, to loopback. */
export async function movePorts(...ports: number[]) {
  const to: Record<string, number> = {}
  for (const port of ports) to[port] = await freePort()
  const named = new RegExp(`(\\w[\\w.-]*:)?\\b(${ports.join('|')})\\b`, 'g')
  return {
    to,
    url: (port: number) => `http://127.0.0.1:${to[port]}`,
    move: (text: string) => text.replace(named, (_, host, port) => `${host ? '127.0.0.1:' : ''}${to[port]}`),
  }
}

/** What a clone would hold if the work in this checkout were committed. */
export async function cleanCopy() {
  const folder = tempFolder()
  const names = await run(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: root,
  })
  for (const name of names.split('\0')) {
    if (name !== '' && existsSync(join(root, name))) cpSync(join(root, name), join(folder, name))
  }
  return folder
}
