// Does the rate hold when one thing grows? Each pair is a small and a large gateway, on a Redis each.

import { figure, ratios, sum, withSpread } from '../report/figures.ts'
import { type BankServer, startBank } from '../rig/bank.ts'
import { startGateway, stopAndAudit } from '../rig/gateway.ts'
import { interleave, measure, WARM_UP_SECONDS } from '../rig/measure.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import { wrk } from '../rig/wrk.ts'
import type { Session, Suite } from '../suite.ts'
import { type Pair, pairs, type Side } from './scale-pairs.ts'

/** Keeps `audit verify` quick. It is the same on both sides. */
const JOURNAL_ENTRIES = 50_000

async function prepare(rig: Rig, session: Session, bank: BankServer, label: string, side: Side) {
  const redis = await startRedis(rig)
  const project = { ...(await side.project?.(rig)), retention: { journal: JOURNAL_ENTRIES } }
  const gateway = await startGateway(rig, session, { label, bank, redis }, project)
  const size = typeof side.size === 'number' ? side.size : await side.size(gateway)
  return { gateway, size, traffic: side.traffic, sent: 0 }
}

async function compare(rig: Rig, session: Session, seconds: number, pair: Pair): Promise<string[]> {
  const bank = await startBank(rig, 0)
  const small = await prepare(rig, session, bank, `${pair.name}, small`, pair.small)
  const large = await prepare(rig, session, bank, `${pair.name}, large`, pair.large)
  const sides = [small, large]
  for (const { gateway, traffic } of sides) await wrk(gateway, Math.min(seconds, WARM_UP_SECONDS), traffic)
  const runs = await interleave(sides, session.rounds, async (side) => {
    const run = await measure(side.gateway, seconds, { ...side.traffic, firstCustomer: side.sent })
    side.sent += Math.round(run.rate * seconds)
    return run
  })

  const [smallRates = [], largeRates = []] = runs.map((side) => side.map((run) => run.rate))
  const kept = ratios(largeRates, smallRates)
  const name = `${pair.name}, ${figure(small.size)} to ${figure(large.size)}`
  const failures = sum(runs.flat().map((run) => run.failures))
  session.report.target(`${name}: share of the rate kept`, kept, ['above', pair.keeps])
  session.report.promise(`${pair.name}: no call fails`, failures === 0, figure(failures))
  await stopAndAudit(session, pair.name, [small.gateway, large.gateway])
  return [name, withSpread(smallRates), withSpread(largeRates), withSpread(kept)]
}

export const scale: Suite = async (session) => {
  const seconds = session.seconds ?? 3
  const rows: string[][] = []
  for (const pair of pairs(session, seconds)) {
    console.error(`Measuring: ${pair.name}`)
    rows.push(await Rig.run((rig) => compare(rig, session, seconds, pair)))
  }
  session.report.table(['', 'Small, calls/s', 'Large, calls/s', 'Large / small'], rows)
}
