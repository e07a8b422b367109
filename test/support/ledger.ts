// Steps and ledgers for the ledger's own tests.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import type { StoreConfig } from '../../gateway/config/config.ts'
import type { Ledger } from '../../gateway/ledger/ledger.ts'
import { MemoryLedger } from '../../gateway/ledger/memory.ts'
import { openLedger } from '../../gateway/ledger/open.ts'
import type { LedgerTuning } from '../../gateway/ledger/opening.ts'
import { randomHex } from '../../gateway/model/random.ts'
import { type Guard, MAX_AMOUNT, type Move, NEVER, type Step } from '../../gateway/model/step.ts'
import { startRedis, type TestRedis } from './redis.ts'

export function step(parts: Partial<Step> = {}): Step {
  const lists = { versions: [], counters: [], guards: [], moves: [], writes: [], indexes: [] }
  return { id: randomHex(16), from: 0, until: NEVER, entry: 'entry', durable: true, ...lists, ...parts }
}

export function move(parts: Partial<Move>): Move {
  return { counter: 0, hold: 0, book: 0, leavesAt: NEVER, rollingMs: 0, ...parts }
}

export function usedAtMost(max: number): Guard {
  return { terms: [{ counter: 0, committed: 1, held: 1 }], min: -MAX_AMOUNT, max }
}

/** Holds `amount` of the counter `budget` under a record of its own, if that stays within `limit`. */
export function spend(amount: number, limit = MAX_AMOUNT): Step {
  return step({
    counters: ['budget'],
    guards: [usedAtMost(limit - amount)],
    moves: [move({ hold: amount })],
    writes: [{ key: `c_${randomHex(24)}`, value: 'released' }],
  })
}

export async function spent(ledger: Ledger, shard = 0): Promise<number | undefined> {
  return (await ledger.read(shard, [], ['budget'])).counters[0]?.held
}

export function recordingLog() {
  const lines: string[] = []
  const at =
    (level: string) =>
    (...parts: unknown[]) =>
      void lines.push(`${level} ${JSON.stringify(parts)}`)
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'holdgate-ledger-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Stops a server or a proxy when the test ends. */
export async function during<Part extends { stop(): Promise<void> }>(starting: Promise<Part>): Promise<Part> {
  const part = await starting
  onTestFinished(() => part.stop())
  return part
}

/** Opens a ledger that closes when the test ends. */
export async function open(
  store: StoreConfig,
  { namespace = 'holdgate', log = recordingLog(), ...tuning }: OpenOptions = {},
): Promise<Ledger> {
  const ledger = await openLedger(store, namespace, log, tuning)
  onTestFinished(() => ledger.close())
  return ledger
}

type OpenOptions = LedgerTuning & { namespace?: string; log?: ReturnType<typeof recordingLog> }

/** Each gives a new, empty ledger on the test's clock. Call it at the top of a file: it starts one Redis. */
export function everyStore(): { name: string; create(now: () => number): Promise<Ledger> }[] {
  let redis: TestRedis
  beforeAll(async () => {
    redis = await startRedis()
  })
  afterAll(() => redis.stop())
  return [
    { name: 'memory', create: async (now) => new MemoryLedger({ now }) },
    { name: 'LMDB', create: (now) => open({ kind: 'embedded', folder: temporaryFolder() }, { now }) },
    { name: 'Redis', create: (now) => open(redis.store, { now, namespace: randomHex(8) }) },
  ]
}
