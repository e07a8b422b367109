// What large calls cost in time and memory, and whether one agent can make another tenant pay for them.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, type Dispatcher, request } from 'undici'
import { stringify } from 'yaml'
import { figure, median, ratios, sum, withSpread } from '../report/figures.ts'
import { freshNamespace, scrape } from '../rig/contender.ts'
import { serveConfig, stopAndAudit } from '../rig/gateway.ts'
import { interleave, WARM_UP_SECONDS } from '../rig/measure.ts'
import { OPERATOR_KEY } from '../rig/project.ts'
import { startRedis } from '../rig/redis.ts'
import { inCheckout, KEY_PREFIX, Rig } from '../rig/rig.ts'
import { MB } from '../rig/watch-memory.ts'
import { wrk } from '../rig/wrk.ts'
import type { Session, Suite } from '../suite.ts'
import { keyOf } from '../workload.ts'

const KB = 1000
const LOOPBACK_URL = /http:\/\/127\.0\.0\.1:\d+/
const PROSE = 'She said "hold it", and the gate held the call until its budget had room.\n'
const RULES = `@id("all") permit (principal, action, resource);
@id("review") @approval("finance") forbid (principal, action, resource) when { context.args.max_tokens > 1000 };`

/** Twenty turns of a conversation. */
function chat(bytes: number, maxTokens = 256): string {
  const content = ''.padEnd((bytes / 20) * 0.95, PROSE)
  const messages = Array.from({ length: 20 }, (_, n) => ({ role: n % 2 ? 'assistant' : 'user', content }))
  return JSON.stringify({ model: 'small', max_tokens: maxTokens, messages })
}

function configFor(store: string, url: string, otherUrl: string): object {
  const text = { type: 'string' }
  const messages = { type: 'array', items: { type: 'object', properties: { role: text, content: text } } }
  const input = {
    required: ['max_tokens'],
    properties: { model: text, max_tokens: { type: 'integer' }, messages },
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
    },
    agents: { heavy: agent('heavy'), light: agent('light') },
    operators: { operator: { key: OPERATOR_KEY, roles: ['admin', 'finance'] } },
  }
}

const headersOf = (agent: string): Record<string, string> => ({
  authorization: `Bearer ${keyOf(KEY_PREFIX, agent)}`,
  'content-type': 'application/json',
})

/** A gateway with default limits, its Redis, and its upstreams. */
async function startStage(rig: Rig, session: Session) {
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

type Stage = Awaited<ReturnType<typeof startStage>>

const times = <T>(count: number, work: () => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, work))

async function rates(
  { gateway, folder, startProxy }: Stage,
  { report, rounds, seconds = 2 }: Session,
): Promise<void> {
  const entrants = [{ url: await startProxy() }, gateway]
  const requestFile = join(folder, 'request')
  const rows: string[][] = []
  for (const kb of [20, 200]) {
    const body = chat(kb * KB)
    const headers = Object.entries({ host: 'bench', ...headersOf('heavy'), 'content-length': body.length })
    writeFileSync(
      requestFile,
      ['POST /proxy/api/judged HTTP/1.1', ...headers.map((it) => it.join(': ')), '', body].join('\r\n'),
    )
    if (rows.length === 0)
      for (const entrant of entrants) await wrk(entrant, WARM_UP_SECONDS, { requestFile })
    const runs = await interleave(entrants, rounds, (entrant) => wrk(entrant, seconds, { requestFile }))
    const [bare = [], own = []] = runs.map((its) => its.map((run) => run.answers / run.seconds))
    const failures = sum(runs.flat().map(({ refused, broken }) => refused + broken))
    report.promise(`${kb} KB: no call fails in a timed run`, failures === 0, figure(failures))
    report.target(`${kb} KB, keep: judged / a bare proxy that parses`, ratios(own, bare), ['at least', 0.5])
    rows.push([`${kb} KB`, withSpread(bare), withSpread(own)])
  }
  report.table(['Calls a second', 'Bare proxy', 'holdgate, Redis'], rows)
}

async function costs({ gateway, redis, call }: Stage, { report }: Session): Promise<void> {
  async function each(count: number, tool: string, kb: number): Promise<{ kb: number; cpu: number }> {
    const body = chat(kb * KB)
    const cpu = async (): Promise<number> => (await scrape(gateway))('holdgate_process_cpu_seconds_total')
    const [bytesBefore, cpuBefore] = [await redis.storedBytes(), await cpu()]
    for (let n = 0; n < count; n++) await call(tool, body)
    return {
      cpu: ((await cpu()) - cpuBefore) / count,
      kb: ((await redis.storedBytes()) - bytesBefore) / count / KB,
    }
  }
  await each(20, 'all', 200)
  report.target(
    'Redis KB for a 200 KB call, keep: judged',
    [(await each(200, 'judged', 200)).kb],
    ['at most', 4],
  )
  const [usual, tenfold] = [await each(200, 'all', 200), await each(20, 'all', 2000)]
  report.target('Redis KB for a 200 KB call, keep: all', [usual.kb], ['at most', 260])
  report.target('Ten times the body: Redis memory grows by', [tenfold.kb / usual.kb], ['at most', 12])
  report.target("Ten times the body: the gateway's time grows by", [tenfold.cpu / usual.cpu], ['at most', 12])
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
  async 'a frozen agent that loops on 200 KB calls'({ gateway, call }) {
    const headers = { authorization: `Bearer ${OPERATOR_KEY}`, 'content-type': 'application/json' }
    const freeze = await request(`${gateway.adminUrl}/v1/agents/heavy?tenant=heavy`, {
      method: 'PATCH',
      headers,
      body: '{"frozen":true}',
    })
    if (freeze.statusCode !== 200) throw new Error(await freeze.body.text())
    const body = Buffer.from(chat(200 * KB))
    const until = Date.now() + 3000
    await times(16, async () => {
      while (Date.now() < until) await call('all', body)
    })
  },
  async '200 long polls on a pending 200 KB call'({ gateway, send }) {
    const { headers, body } = await send('all', chat(200 * KB, 2000))
    await body.dump()
    await times(200, async () => {
      const poll = await request(`${gateway.url}${headers.location}?wait=3s`, { headers: headersOf('heavy') })
      await poll.body.text()
    })
  },
}

/** Each flood gets a gateway of its own, so that its peak is its own. */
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

export const payloads: Suite = (session) =>
  Rig.run(async (rig) => {
    const stage = await startStage(rig, session)
    await rates(stage, session)
    await costs(stage, session)
    await stopAndAudit(session, 'payloads', [stage.gateway])
  })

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
