// Full load for ten minutes, with retention short enough that pruning and trimming run throughout.

import { figure } from '../report/figures.ts'
import { startBank } from '../rig/bank.ts'
import { startGateway, stopAndAudit } from '../rig/gateway.ts'
import { measure } from '../rig/measure.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import { reportMemory, watchMemory } from '../rig/watch-memory.ts'
import type { Suite } from '../suite.ts'

export const soak: Suite = (session) =>
  Rig.run(async (rig) => {
    const { report, seconds = 600 } = session
    const [bank, redis] = await Promise.all([startBank(rig, 0), startRedis(rig)])
    const retention = { calls: '30s', journal: 100_000 }
    const gateway = await startGateway(rig, session, { label: 'soak', bank, redis }, { retention })

    const load = measure(gateway, seconds)
    const samples = await watchMemory(gateway, load)
    const { rate, p99Ms, failures } = await load
    const { duplicates } = await bank.settled()
    report.paragraph(`${seconds} s at ${figure(rate)} calls a second, p99 ${figure(p99Ms)} ms.`)
    reportMemory(report, samples, 250)
    report.promise(
      'No call fails or arrives twice',
      failures + duplicates === 0,
      `${failures} and ${duplicates}`,
    )
    await stopAndAudit(session, 'Soak', [gateway])
  })
