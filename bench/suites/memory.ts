// What a call costs Redis, and whether memory stays bounded under ever new keys and a looping denied agent.

import { setTimeout as sleep } from 'node:timers/promises'
import { figure } from '../report/figures.ts'
import { startBank } from '../rig/bank.ts'
import { sendAll, variedDebit } from '../rig/client.ts'
import { type Gateway, startGateway, stopAndAudit } from '../rig/gateway.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import { MB, reportMemory, watchMemory } from '../rig/watch-memory.ts'
import { wrk } from '../rig/wrk.ts'
import type { Session, Suite } from '../suite.ts'
import { CONNECTIONS, HOT_LIMIT } from '../workload.ts'

/** Each call makes a new key on each of them, which gets to a million four times sooner. */
const METERS = ['first', 'second', 'third', 'fourth']
const RETENTION_SECONDS = 20
const FALL_BACK_TO = 0.15

async function bytesPerCall(rig: Rig, session: Session): Promise<void> {
  const [bank, redis] = await Promise.all([startBank(rig, 0), startRedis(rig)])
  const gateway = await startGateway(rig, session, { label: 'finished calls', bank, redis })
  await sendAll(gateway, CONNECTIONS, variedDebit)
  const before = await redis.storedBytes()
  const statuses = await sendAll(gateway, session.sized(20_000), variedDebit)
  const calls = statuses.filter((status) => status === 201).length
  const bytes = ((await redis.storedBytes()) - before) / calls
  session.report.target(`Redis bytes for a finished call, over ${figure(calls)}`, [bytes], ['at most', 1500])
  await stopAndAudit(session, 'Finished calls', [gateway])
}

/** Runs in bursts, since wrk cannot stop at a count. */
async function flood(gateway: Gateway, burstSeconds: number, customers: number) {
  const totals = { admitted: 0, denied: 0 }
  for (let firstCustomer = 0; totals.admitted < customers; ) {
    const [fresh, looping] = await Promise.all([
      wrk(gateway, burstSeconds, { customers: HOT_LIMIT, firstCustomer }),
      wrk(gateway, burstSeconds, { customers: HOT_LIMIT, agents: 'blocked', connections: 16 }),
    ])
    if (fresh.refused > 0 && fresh.refused === fresh.answers)
      throw new Error('The gateway refuses every call.')
    firstCustomer += fresh.answers + 2 * CONNECTIONS
    totals.admitted += fresh.answers - fresh.refused
    totals.denied += looping.refused
  }
  return totals
}

async function manyKeys(rig: Rig, session: Session): Promise<void> {
  const { report, sized, seconds = 5 } = session
  const retentionSeconds = sized(RETENTION_SECONDS)
  const meter = { per: ['args.customer'], window: `${retentionSeconds}s`, limit: HOT_LIMIT }
  const project = {
    meters: Object.fromEntries(METERS.map((name) => [name, meter])),
    retention: { calls: `${retentionSeconds}s`, journal: Math.max(1000, sized(10_000)) },
  }
  const [bank, redis] = await Promise.all([startBank(rig, 0), startRedis(rig)])
  const gateway = await startGateway(rig, session, { label: 'many keys', bank, redis }, project)
  const emptyMb = (await redis.storedBytes()) / MB

  const load = flood(gateway, seconds, sized(1_000_000) / METERS.length)
  const samples = await watchMemory(gateway, load)
  const { admitted, denied } = await load
  report.paragraph(
    `${figure(admitted * METERS.length)} distinct meter keys, and ${figure(denied)} denials of one agent.`,
  )
  reportMemory(report, samples, 300)

  const peakMb = Math.max(...samples.map(({ redisMb }) => redisMb))
  const left = async (): Promise<number> => ((await redis.storedBytes()) / MB - emptyMb) / (peakMb - emptyMb)
  let waited = 0
  for (; waited < 5 * retentionSeconds && (await left()) > FALL_BACK_TO; waited++) await sleep(1000)
  const target = `Share of Redis's ${figure(peakMb)} MB left after ${waited} s, with ${retentionSeconds} s of retention`
  report.target(target, [await left()], ['at most', FALL_BACK_TO])
  await stopAndAudit(session, 'Many keys', [gateway])
}

export const memory: Suite = async (session) => {
  await Rig.run((rig) => bytesPerCall(rig, session))
  await Rig.run((rig) => manyKeys(rig, session))
}
