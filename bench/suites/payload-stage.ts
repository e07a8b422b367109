// A gateway with two tenants, of which one makes large or costly calls.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Agent, type Dispatcher, request } from 'undici'
import { stringify } from 'yaml'
import { freshNamespace } from '../rig/contender.ts'
import { serveConfig } from '../rig/gateway.ts'
import { OPERATOR_KEY } from '../rig/project.ts'
import { startRedis } from '../rig/redis.ts'
import { inCheckout, KEY_PREFIX, type Rig } from '../rig/rig.ts'
import type { Session } from '../suite.ts'
import { keyOf } from '../workload.ts'

export const KB = 1000
const LOOPBACK_URL = /http:\/\/127\.0\.0\.1:\d+/
const PROSE = 'She said "hold it", and the gate held the call until its budget had room.\n'
const RULES = `@id("all") permit (principal, action, resource);
@id("review") @approval("finance") forbid (principal, action, resource)
when { context.args has max_tokens && context.args.max_tokens > 1000 };
@id("order") forbid (principal, action == Action::"order", resource)
when { context.item.quantity > 100000 || context.args.note like "*secret*" };`

const TEXT = { type: 'string' }
const FILTER = { $ref: '#/$defs/filter' }
/** Its tag comes last, so a validator that goes in order learns late that it is in the wrong branch. */
const filterOf = (op: string): object => ({
  type: 'object',
  required: ['of', 'op'],
  properties: { of: FILTER, op: { const: op } },
})
const COSTLY_INPUT = {
  properties: {
    filter: FILTER,
    words: { ...TEXT, pattern: '^([a-zA-Z0-9]+ ?)*$' },
    email: { ...TEXT, pattern: '^\\S+@\\S+\\.\\S+$' },
  },
  $defs: { filter: { anyOf: [...['and', 'or', 'not'].map(filterOf), TEXT] } },
}
const ITEM = { type: 'object', required: ['quantity'], properties: { quantity: { type: 'integer' } } }
const ORDER_INPUT = {
  required: ['items', 'note'],
  properties: { note: TEXT, items: { type: 'array', items: ITEM } },
}

/** Twenty turns of a conversation. */
export function chat(bytes: number, maxTokens = 256): string {
  const content = ''.padEnd((bytes / 20) * 0.95, PROSE)
  const messages = Array.from({ length: 20 }, (_, n) => ({ role: n % 2 ? 'assistant' : 'user', content }))
  return JSON.stringify({ model: 'small', max_tokens: maxTokens, messages })
}

function configFor(store: string, url: string, otherUrl: string): object {
  const messages = { type: 'array', items: { type: 'object', properties: { role: TEXT, content: TEXT } } }
  const input = {
    required: ['max_tokens'],
    properties: { model: TEXT, max_tokens: { type: 'integer' }, messages },
  }
  const tool = (path: string, keep: string, upstream = 'api'): object => {
    return { upstream, route: `POST /${path}`, input, keep, charges: { tokens: 'args.max_tokens' } }
  }
  const agent = (name: string): object => ({ key: keyOf(KEY_PREFIX, name), tenant: name })
  return {
    listen: '127.0.0.1:0',
    admin_listen: '127.0.0.1:0',
    store,
    namespace: freshNamespace(),
    policies: ['rules.cedar'],
    upstreams: { api: { url, body_limit: '4MiB' }, other: { url: otherUrl } },
    meters: { tokens: { per: [], window: 'day', limit: 1e12 } },
    tools: {
      judged: tool('judged', 'judged'),
      all: tool('all', 'all'),
      slow: tool('slow', 'judged'),
      large: tool('large', 'judged'),
      small: tool('small', 'all', 'other'),
      costly: { upstream: 'api', route: 'POST /costly', input: COSTLY_INPUT, keep: 'judged' },
      order: { upstream: 'api', route: 'POST /order', input: ORDER_INPUT, each: 'args.items' },
    },
    agents: { heavy: agent('heavy'), light: agent('light') },
    operators: { operator: { key: OPERATOR_KEY, roles: ['admin', 'finance'] } },
  }
}

export const headersOf = (agent: string): Record<string, string> => ({
  authorization: `Bearer ${keyOf(KEY_PREFIX, agent)}`,
  'content-type': 'application/json',
})

/** A gateway with default limits, its Redis, and its upstreams. */
export async function startStage(rig: Rig, session: Session) {
  const startBulk = async (...args: string[]): Promise<string> =>
    (await rig.start(process.execPath, [inCheckout('bench/rig/bulk.mjs'), ...args]).says(LOOPBACK_URL))[0]
  // The other tenant has an upstream of its own, since a flood also slows the one that it goes to.
  const [upstream, otherUpstream, redis] = await Promise.all([startBulk(), startBulk(), startRedis(rig)])
  const folder = rig.folder()
  writeFileSync(join(folder, 'rules.cedar'), RULES)
  writeFileSync(
    join(folder, 'holdgate.yaml'),
    stringify(configFor(redis.url, upstream, otherUpstream), { aliasDuplicateObjects: false }),
  )
  const gateway = await serveConfig(rig, session, { label: 'payloads', redis }, join(folder, 'holdgate.yaml'))
  const dispatcher = new Agent()
  rig.atEnd(() => dispatcher.destroy())

  const send = (tool: string, body: string | Buffer): Promise<Dispatcher.ResponseData> =>
    request(`${gateway.url}/v1/tools/${tool}`, {
      method: 'POST',
      headers: headersOf('heavy'),
      body,
      dispatcher,
    })
  async function call(tool: string, body: string | Buffer): Promise<number> {
    const answer = await send(tool, body)
    await answer.body.dump()
    return answer.statusCode
  }
  return { gateway, redis, folder, send, call, startProxy: () => startBulk(upstream) }
}

export type Stage = Awaited<ReturnType<typeof startStage>>
