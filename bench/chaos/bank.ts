// The upstream. It keeps its own books, checks no budget, and misbehaves on request.

import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Rig } from '../rig/rig.ts'
import type { Chance } from './chance.ts'
import { type Order, UPSTREAM_TIMEOUT_MS } from './project.ts'

export interface Effect extends Order {
  readonly call: string
}

export interface Misdeed {
  readonly acts: boolean
  readonly afterMs?: number
  readonly answer: number | 'reset' | 'silence'
}

export const MISDEEDS = {
  'answers 500 or 429': [
    { acts: true, answer: 500 },
    { acts: false, answer: 500 },
    { acts: false, answer: 429 },
  ],
  'resets connections': [
    { acts: true, answer: 'reset' },
    { acts: false, answer: 'reset' },
  ],
  'hangs, or acts after the time-out': [
    { acts: true, answer: 'silence' },
    { acts: false, answer: 'silence' },
    { acts: true, afterMs: 2.5 * UPSTREAM_TIMEOUT_MS, answer: 200 },
  ],
} satisfies Record<string, Misdeed[]>

const PROPER: Misdeed = { acts: true, answer: 200 }
const MISBEHAVING_SHARE = 0.15

export class Bank {
  readonly effects: Effect[] = []
  /** What it does to a share of requests, probes included. */
  misdeeds: readonly Misdeed[] = []
  /** Requests that it has yet to act on. */
  late = 0
  readonly #calls = new Set<string>()
  readonly #chance: Chance

  constructor(chance: Chance) {
    this.#chance = chance
  }

  /** Resolves with its URL. */
  async listen(rig: Rig): Promise<string> {
    const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
      this.#serve(request, response).catch(() => response.destroy())
    })
    await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening')
    rig.atEnd(() => server.close().closeAllConnections())
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  }

  hasActedOn(call: string): boolean {
    return this.#calls.has(call)
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const misbehaves = this.misdeeds.length > 0 && this.#chance.fraction() < MISBEHAVING_SHARE
    const { acts, afterMs, answer } = misbehaves ? this.#chance.pick(this.misdeeds) : PROPER
    let isFound = true
    if (request.method === 'GET') isFound = this.hasActedOn(request.url?.split('/').at(-1) ?? '')
    else {
      const order = (await json(request)) as Order
      const call = request.headers['idempotency-key'] as string
      if (afterMs !== undefined) {
        this.late++
        await sleep(afterMs)
        this.late--
      }
      if (acts && !(request.url === '/resent' && this.hasActedOn(call))) {
        this.#calls.add(call)
        this.effects.push({ ...order, call })
      }
    }
    if (answer === 'reset') response.socket?.resetAndDestroy()
    else if (answer !== 'silence') {
      response.writeHead(answer === 200 && !isFound ? 404 : answer, { 'content-type': 'application/json' })
      response.end('{}')
    }
  }
}
