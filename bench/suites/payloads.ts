// What large calls cost in time and memory.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { figure, ratios, sum, withSpread } from '../report/figures.ts'
import { scrape } from '../rig/contender.ts'
import { stopAndAudit } from '../rig/gateway.ts'
import { interleave, WARM_UP_SECONDS } from '../rig/measure.ts'
import { Rig } from '../rig/rig.ts'
import { wrk } from '../rig/wrk.ts'
import type { Session, Suite } from '../suite.ts'
import { chat, headersOf, KB, type Stage, startStage } from './payload-stage.ts'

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

export const payloads: Suite = (session) =>
  Rig.run(async (rig) => {
    const stage = await startStage(rig, session)
    await rates(stage, session)
    await costs(stage, session)
    await stopAndAudit(session, 'payloads', [stage.gateway])
  })
