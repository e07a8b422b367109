// What a caller waits at half of full load, with calls arriving on a fixed schedule.

import { figure, percentile, ratios, sum, withSpread } from '../report/figures.ts'
import { startBank } from '../rig/bank.ts'
import { type OpenLoopResult, openLoop } from '../rig/client.ts'
import { startBaseline } from '../rig/contender.ts'
import { startGateway, stopAndAudit } from '../rig/gateway.ts'
import { interleave, measure, WARM_UP_SECONDS } from '../rig/measure.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import { wrk } from '../rig/wrk.ts'
import type { Suite } from '../suite.ts'

const DELAY_MS = 20

const percentiles = (runs: readonly OpenLoopResult[], fraction: number): number[] =>
  runs.map(({ latenciesMs }) => percentile(latenciesMs, fraction))

export const latency: Suite = (session) =>
  Rig.run(async (rig) => {
    const { report, rounds, seconds = 5 } = session
    const warmUp = Math.min(seconds, WARM_UP_SECONDS)
    const [bank, redis] = await Promise.all([startBank(rig, DELAY_MS), startRedis(rig)])
    const bare = await startBaseline(rig, 'bare', bank, redis)
    const gateway = await startGateway(rig, session, { label: 'holdgate, Redis', bank, redis })

    await wrk(gateway, 2 * warmUp)
    await wrk(bare, warmUp)
    const rate = Math.round((await measure(bare, warmUp)).rate / 2)
    // This process sends the load, so it needs warming too.
    await openLoop(bare, rate, 1)
    const [bareRuns = [], gatewayRuns = []] = await interleave([bare, gateway], rounds, async (contender) => {
      await redis.quiet()
      return openLoop(contender, rate, seconds)
    })

    const row = (label: string, runs: readonly OpenLoopResult[]): string[] => [
      label,
      ...[0.5, 0.9, 0.99].map((fraction) => withSpread(percentiles(runs, fraction))),
    ]
    report.paragraph(
      `Upstream ${DELAY_MS} ms, ${figure(rate)} calls a second: half of the bare proxy's full rate.`,
    )
    report.table(
      ['', 'p50 ms', 'p90 ms', 'p99 ms'],
      [row(bare.label, bareRuns), row(gateway.label, gatewayRuns)],
    )
    const p99 = ratios(percentiles(gatewayRuns, 0.99), percentiles(bareRuns, 0.99))
    report.target('p99, holdgate / bare proxy', p99, ['at most', 1.15])
    const failures = sum([...bareRuns, ...gatewayRuns].map((run) => run.failures))
    report.promise('No call fails', failures === 0, figure(failures))
    await stopAndAudit(session, 'Half load', [gateway])
  })
