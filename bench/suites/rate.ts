// Six ways to pass debits on one hot budget, side by side.

import { request } from 'undici'
import { type Bar, rateChart } from '../report/chart.ts'
import { figure, median, ratios, sum, withSpread } from '../report/figures.ts'
import { startBank } from '../rig/bank.ts'
import { sendAll } from '../rig/client.ts'
import { type Contender, startBaseline } from '../rig/contender.ts'
import { type Gateway, startGateway, stopAndAudit } from '../rig/gateway.ts'
import { interleave, measure, type Run, WARM_UP_SECONDS } from '../rig/measure.ts'
import { OPERATOR_KEY } from '../rig/project.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import { wrk } from '../rig/wrk.ts'
import type { Session, Suite } from '../suite.ts'
import { CONNECTIONS, RACE } from '../workload.ts'

const NAMES = ['bare', 'unsafe', 'lock', 'version', 'redis', 'embedded'] as const
type Name = (typeof NAMES)[number]

interface Result {
  readonly label: string
  readonly runs: readonly Run[]
  /** What the bank received in the race. */
  readonly raced: number
}

type Results = Record<Name, Result>

const each = ({ runs }: Result, field: keyof Run): number[] => runs.map((run) => run[field])
const rateRatios = (over: Result, under: Result): number[] => ratios(each(over, 'rate'), each(under, 'rate'))

async function limitRacers({ adminUrl }: Gateway): Promise<void> {
  const { statusCode, body } = await request(`${adminUrl}/v1/meters/team_spend/limit`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${OPERATOR_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ key: [RACE.team], limit: RACE.limit }),
  })
  const answer = await body.text()
  if (statusCode !== 200) throw new Error(`The racers' limit was not set: ${answer}`)
}

async function raceThrough(contender: Contender): Promise<number> {
  const before = await contender.bank.settled()
  const debitFor = (n: number) => ({ agent: 'racer', args: { account: `account-${n}`, amount: 1 } })
  await sendAll(contender, RACE.calls, debitFor, RACE.calls)
  return (await contender.bank.settled()).amount - before.amount
}

async function compare(rig: Rig, session: Session, delayMs: number): Promise<Results> {
  const seconds = session.seconds ?? 4
  const [bank, redis] = await Promise.all([startBank(rig, delayMs), startRedis(rig)])
  const gateways = await Promise.all([
    startGateway(rig, session, { label: 'holdgate, Redis', bank, redis }),
    startGateway(rig, session, { label: 'holdgate, embedded', bank, redis: undefined }),
  ])
  const baselines = (['bare', 'unsafe', 'lock', 'version'] as const).map((name) =>
    startBaseline(rig, name, bank, redis),
  )
  const contenders = [...(await Promise.all(baselines)), ...gateways]

  for (const contender of contenders) await wrk(contender, Math.min(seconds, WARM_UP_SECONDS))
  const runs = await interleave(contenders, session.rounds, (contender) => measure(contender, seconds))
  await Promise.all(gateways.map(limitRacers))
  const raced = await interleave(contenders, 1, raceThrough)
  await stopAndAudit(session, `${delayMs} ms upstream`, gateways)

  const entries = NAMES.map((name, n) => [
    name,
    { label: contenders[n]?.label, runs: runs[n], raced: raced[n]?.[0] },
  ])
  return Object.fromEntries(entries)
}

function show({ report }: Session, delayMs: number, results: Results): void {
  const middle = (result: Result, field: keyof Run): string => figure(median(each(result, field)))
  const fields = ['p50Ms', 'p99Ms', 'serverCpuUs', 'redisCpuUs', 'decisions', 'cedarEvaluations'] as const
  report.paragraph(
    `Upstream ${delayMs} ms, ${CONNECTIONS} connections. CPU, decisions and Cedar runs are for one call.`,
  )
  report.table(
    [
      '',
      'Calls/s',
      'Of bare',
      'p50 ms',
      'p99 ms',
      'CPU µs',
      'Redis µs',
      'Decisions',
      'Cedar runs',
      'Overspend',
    ],
    Object.values(results).map((result) => [
      result.label,
      withSpread(each(result, 'rate')),
      figure(median(rateRatios(result, results.bare))),
      ...fields.map((field) => middle(result, field)),
      figure(Math.max(0, result.raced - RACE.limit)),
    ]),
  )

  const failures = sum(Object.values(results).flatMap((result) => each(result, 'failures')))
  const raced = [results.redis.raced, results.embedded.raced]
  const name = `${delayMs} ms upstream`
  report.promise(`${name}: no call fails in a timed run`, failures === 0, figure(failures))
  report.promise(
    `${name}: ${RACE.calls} against ${RACE.limit} releases exactly ${RACE.limit} on both stores`,
    raced.every((amount) => amount === RACE.limit),
    raced.join(' and '),
  )
  report.target(`${name}: the unsafe way's spend in that race`, [results.unsafe.raced], ['above', RACE.limit])
  report.target(`${name}: decisions a call`, each(results.redis, 'decisions'), ['at most', 1.1])
  report.target(`${name}: embedded / Redis`, rateRatios(results.embedded, results.redis), ['at least', 0.5])
}

function panel(delayMs: number, results: Results) {
  const bars = Object.values(results).map((result): Bar => {
    const safeKind = result === results.redis || result === results.embedded ? 'holdgate' : 'safe'
    return {
      label: result.label,
      rates: each(result, 'rate'),
      kind: result.raced > RACE.limit ? 'overspends' : safeKind,
    }
  })
  return { title: `Calls a second, upstream answering in ${delayMs} ms`, bars }
}

export const rate: Suite = async (session) => {
  async function runAt(delayMs: number, atLeast: Partial<Record<Name, number>>) {
    const results = await Rig.run((rig) => compare(rig, session, delayMs))
    show(session, delayMs, results)
    for (const [name, factor] of Object.entries(atLeast)) {
      const other = results[name as Name]
      const target = `${delayMs} ms upstream: holdgate on Redis / ${other.label}`
      session.report.target(target, rateRatios(results.redis, other), ['at least', factor])
    }
    return panel(delayMs, results)
  }
  const instant = await runAt(0, { bare: 0.5, unsafe: 1 })
  const slow = await runAt(20, { bare: 0.85, lock: 40, version: 8 })
  session.report.file('rate.svg', rateChart([instant, slow]))
}
