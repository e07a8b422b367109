// Ports that stay free until a program binds them. One found with `listen(0)` does not: the system may give it
// to any other socket meanwhile. So these lie below the system's own range, in a share for each test worker.

import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'

const LOWEST = 11_000
const SHARES = 32
const SHARE_SIZE = 640

const first = LOWEST + (Number(process.env.VITEST_POOL_ID ?? 0) % SHARES) * SHARE_SIZE
// A random start keeps two runs on one machine apart.
let next = randomInt(SHARE_SIZE)

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1')
  try {
    await once(server, 'listening')
  } catch {
    return false
  }
  await once(server.close(), 'close')
  return true
}

export async function freePort(): Promise<number> {
  for (let tried = 0; tried < SHARE_SIZE; tried++) {
    const port = first + (next++ % SHARE_SIZE)
    if (await isFree(port)) return port
  }
  throw new Error(`No loopback port is free from ${first} to ${first + SHARE_SIZE - 1}.`)
}
