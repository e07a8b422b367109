// One baseline, in a process of its own. It takes holdgate's requests and reports under holdgate's metric
// names, so that one piece of code drives and measures every contender.

import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { Redis } from 'ioredis'
import { Pool } from 'undici'
import { agents, DEFAULT_AGENTS, HOT_LIMIT, keyOf, RACE } from '../workload.ts'
import { decisionCount } from './cedar-rules.ts'
import { type Answer, type BaselineName, STRATEGIES } from './strategies.ts'

export interface BaselineOptions {
  readonly name: BaselineName
  readonly bankUrl: string
  readonly redisUrl: string
  readonly namespace: string
  readonly keyPrefix: string
}

const { name, bankUrl, redisUrl, namespace, keyPrefix }: BaselineOptions = JSON.parse(process.argv[2] ?? '')

const JSON_TYPE = { 'content-type': 'application/json' }
const bank = new Pool(bankUrl)
const byKey = new Map(agents(DEFAULT_AGENTS).map((agent) => [`Bearer ${keyOf(keyPrefix, agent.id)}`, agent]))
const strategy =
  name === 'bare'
    ? undefined
    : STRATEGIES[name](new Redis(redisUrl, { keyPrefix: `${namespace}:`, enableAutoPipelining: true }))

async function forward(account: string, amount: number): Promise<Answer> {
  const path = `/accounts/${encodeURIComponent(account)}/debits`
  const answer = await bank.request({
    method: 'POST',
    path,
    headers: JSON_TYPE,
    body: JSON.stringify({ amount }),
  })
  return { status: answer.statusCode, body: await answer.body.text() }
}

const respond = ({ status, body }: Answer): Response => new Response(body, { status, headers: JSON_TYPE })

const app = new Hono()

app.post('/v1/tools/debit', async (c) => {
  const { account, amount } = await c.req.json()
  if (strategy === undefined) return respond(await forward(account, amount))
  const agent = byKey.get(c.req.header('authorization') ?? '')
  if (agent === undefined) return c.json({ code: 'unauthenticated' }, 401)
  const limit = agent.team === RACE.team ? RACE.limit : HOT_LIMIT
  const answer = await strategy({ agent, account, amount, limit }, () => forward(account, amount))
  return answer === undefined ? c.json({ code: 'denied' }, 403) : respond(answer)
})

app.get('/metrics', (c) => {
  const { user, system } = process.cpuUsage()
  return c.text(`holdgate_process_cpu_seconds_total ${(user + system) / 1e6}
holdgate_decisions_total ${decisionCount()}
holdgate_cedar_evaluations_total ${decisionCount()}
`)
})

// wrk hangs up in mid-request when its time is over.
app.onError((error, c) => c.text(error.message, 500))

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => {
  console.log(`listening on http://127.0.0.1:${port}`)
})
