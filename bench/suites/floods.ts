// Whether one agent can make another tenant pay for its large or costly calls.

import { setTimeout as sleep } from 'node:timers/promises'
import { createParser } from 'eventsource-parser'
import { request } from 'undici'
import { figure, median } from '../report/figures.ts'
import { scrape } from '../rig/contender.ts'
import { OPERATOR_KEY } from '../rig/project.ts'
import { inCheckout, Rig } from '../rig/rig.ts'
import { MB } from '../rig/watch-memory.ts'
import type { Session, Suite } from '../suite.ts'
import { chat, headersOf, KB, type Stage, startStage } from './payload-stage.ts'

const AS_OPERATOR = { authorization: `Bearer ${OPERATOR_KEY}`, 'content-type': 'application/json' }
const LOOP_MS = 3000
const PENDING_CALLS = 100

const times = <T>(count: number, work: () => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, work))

/** Each caller repeats the call for a while. Any other status would mean that the costly part was never reached. */
async function loop(
  { call }: Stage,
  callers: number,
  tool: string,
  text: string,
  status: number,
): Promise<void> {
  const body = Buffer.from(text)
  const until = Date.now() + LOOP_MS
  await times(callers, async () => {
    while (Date.now() < until) {
      const got = await call(tool, body)
      if (got !== status) throw new Error(`A call of ${tool} was answered ${got}, not ${status}.`)
    }
  })
}

const FLOODS: Record<string, (stage: Stage) => Promise<unknown>> = {
  '300 prompts of 1 MB to a slow upstream'({ call }) {
    const body = Buffer.from(chat(1000 * KB))
    // A refusal may close the connection before the whole body has left.
    return times(300, () => call('slow', body).catch(() => 0))
  },
  async '100 answers of 16 MB that nobody reads'({ send }) {
    const answers = times(100, () =>
      send('large', '{"max_tokens":1}').then(({ body }) => body.on('error', () => {})),
    )
    await Promise.race([answers, sleep(8000)])
    answers.catch(() => {})
  },
  async 'a frozen agent that loops on 200 KB calls'(stage) {
    const freeze = await request(`${stage.gateway.adminUrl}/v1/agents/heavy?tenant=heavy`, {
      method: 'PATCH',
      headers: AS_OPERATOR,
      body: '{"frozen":true}',
    })
    if (freeze.statusCode !== 200) throw new Error(await freeze.body.text())
    await loop(stage, 16, 'all', chat(200 * KB), 403)
  },
  async '200 long polls on a pending 200 KB call'({ gateway, send }) {
    const { headers, body } = await send('all', chat(200 * KB, 2000))
    await body.dump()
    await times(200, async () => {
      const poll = await request(`${gateway.url}${headers.location}?wait=3s`, { headers: headersOf('heavy') })
      await poll.body.text()
    })
  },
  async '20 listeners that catch up on 100 pending 200 KB calls'({ gateway, call }) {
    for (let n = 0; n < PENDING_CALLS; n++) await call('all', chat(200 * KB, 2000 + n))
    await times(20, async () => {
      const headers = { ...AS_OPERATOR, 'last-event-id': '0' }
      const { body } = await request(`${gateway.adminUrl}/v1/events?types=call.pending`, { headers })
      let heard = 0
      const parser = createParser({ onEvent: () => heard++ })
      for await (const chunk of body) {
        parser.feed(`${chunk}`)
        if (heard >= PENDING_CALLS) return
      }
      throw new Error(`A listener heard of ${heard} pending calls.`)
    })
  },
  'a filter 15 deep in a recursive `anyOf`'(stage) {
    let filter: unknown = 'name'
    for (let depth = 0; depth < 15; depth++) filter = { of: filter, op: 'not' }
    return loop(stage, 1, 'costly', JSON.stringify({ filter }), 200)
  },
  async 'texts that make a `pattern` backtrack'(stage) {
    const words = 'Please refund the customer for the second order as soon as you can!'
    await loop(stage, 1, 'costly', JSON.stringify({ words }), 400)
    await loop(stage, 1, 'costly', JSON.stringify({ email: '@'.repeat(200 * KB) }), 400)
  },
  '`each` over 10,000 items, with `like` on 500 KB'(stage) {
    const items = Array.from({ length: 10_000 }, (_, quantity) => ({ quantity }))
    return loop(stage, 1, 'order', JSON.stringify({ note: 'n'.repeat(500 * KB), items }), 200)
  },
}

/** Each flood gets a gateway of its own, so that its peak is its own. Watching the peak also loads `/metrics`. */
async function flood(rig: Rig, session: Session, name: string): Promise<string[]> {
  const { report } = session
  const stage = await startStage(rig, session)
  const { gateway, redis } = stage
  const bystander = rig.start(process.execPath, [
    inCheckout('bench/rig/bystander.mjs'),
    `${gateway.url}/v1/tools/small`,
    JSON.stringify(headersOf('light')),
  ])
  await bystander.says(/ready/)
  const [storedBefore, sentBefore] = [await redis.storedBytes(), await redis.sentBytes()]
  let isOver = false
  const load = FLOODS[name]?.(stage).finally(() => {
    isOver = true
  })
  let peakMb = 0
  while (!isOver) {
    peakMb = Math.max(peakMb, (await scrape(gateway))('holdgate_process_resident_memory_bytes') / MB)
    await sleep(50)
  }
  await load
  await bystander.stop()
  const [, ...lines] = (await bystander.succeeds()).trim().split('\n')
  const calls = lines.map((line): [status: number, ms: number] => JSON.parse(line))
  const latencies = calls.map(([, ms]) => ms)
  const refused = calls.filter(([status]) => status !== 200).length
  report.target(`${name}: the gateway's peak MB`, [peakMb], ['under', 800])
  report.promise(
    `${name}: another tenant is never refused`,
    refused === 0,
    `${refused} of ${latencies.length}`,
  )
  report.target(`${name}: its slowest call, ms`, [Math.max(...latencies)], ['at most', 1000])
  const redisMb = [(await redis.storedBytes()) - storedBefore, (await redis.sentBytes()) - sentBefore].map(
    (bytes) => bytes / MB,
  )
  return [name, ...[peakMb, ...redisMb, median(latencies)].map(figure)]
}

export const floods: Suite = async (session) => {
  const rows: string[][] = []
  for (const name of Object.keys(FLOODS)) {
    rows.push(await Rig.run((rig) => flood(rig, session, name)))
  }
  session.report.table(
    ['', 'Gateway MB', 'MB added to Redis', 'MB read from Redis', "Another tenant's median ms"],
    rows,
  )
}
