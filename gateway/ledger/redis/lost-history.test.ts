import { expect, it } from 'vitest'
import { during, open, recordingLog, spend, spent } from '../../../test/support/ledger.ts'
import { startRedis } from '../../../test/support/redis.ts'
import type { Ledger } from '../ledger.ts'

const HALTED = {
  name: 'LedgerUnavailable',
  mayHaveApplied: false,
  message: expect.stringContaining('holdgate resume'),
}
const reconnected = (ledger: Ledger) => expect.poll(() => ledger.count(0, 'ended')).toBe(0)

async function withSnapshotAt20Of100() {
  const redis = await during(startRedis())
  const log = recordingLog()
  const ledger = await open(redis.store, { log })
  await ledger.apply(0, spend(20, 100))
  await redis.client.save()
  await ledger.apply(0, spend(80, 100))
  return { redis, ledger, log }
}

it('halts every gateway after a restore, until one resumes', async () => {
  const { redis, ledger, log } = await withSnapshotAt20Of100()
  const sleeper = await open(redis.store)
  await redis.restart()
  await reconnected(ledger)

  await expect(ledger.apply(0, spend(50, 100))).rejects.toMatchObject(HALTED)
  const newcomer = await open(redis.store)
  await expect(newcomer.apply(0, spend(1))).rejects.toMatchObject(HALTED)
  await expect(newcomer.prune(0, 1)).rejects.toMatchObject(HALTED)
  await expect(newcomer.trimJournal(0, 1)).rejects.toMatchObject(HALTED)
  expect((await ledger.head(0)).halted).toContain('entry 2')
  expect(await spent(ledger)).toBe(20)
  expect(log.lines.filter((line) => line.startsWith('error'))).toHaveLength(1)

  expect(await newcomer.resume(0, 'resumed', 'by olga')).toBe(true)
  await reconnected(sleeper)
  for (const gateway of [ledger, sleeper, newcomer]) {
    expect((await gateway.apply(0, spend(1))).kind).toBe('applied')
  }
  expect(await ledger.journal(0, { after: 1, limit: 1 })).toMatchObject([
    { seq: 2, step: 'resumed', entry: 'by olga' },
  ])
  expect(await ledger.resume(0, 'again', '')).toBe(false)
})

it.each([1, 3])(
  'notices when idle, though others wrote %i entries in place of the lost one',
  async (count) => {
    const { redis, ledger } = await withSnapshotAt20Of100()
    await redis.restart()
    const newcomer = await open(redis.store)
    for (let entry = 0; entry < count; entry++) await newcomer.apply(0, spend(1))

    await expect.poll(() => ledger.head(0)).toMatchObject({ halted: expect.any(String) })
    await expect(newcomer.apply(0, spend(1))).rejects.toMatchObject(HALTED)
  },
)

it('halts again if a restore undoes the resume', async () => {
  const { redis, ledger } = await withSnapshotAt20Of100()
  for (const id of ['first', 'second']) {
    await redis.restart()
    await reconnected(ledger)

    await expect(ledger.apply(0, spend(1))).rejects.toMatchObject(HALTED)
    expect(await ledger.resume(0, id, '')).toBe(true)
  }
})

it('halts on every flush, and is usable after each resume, even within one millisecond', async () => {
  const redis = await during(startRedis())
  const [one, two] = [await open(redis.store, { now: () => 9 }), await open(redis.store, { now: () => 9 })]
  for (const [first, second] of [
    [one, two],
    [two, one],
    [one, two],
  ]) {
    await first.apply(0, spend(1))
    await second.apply(0, spend(1))
    await redis.client.flushall()

    await expect(first.apply(0, spend(1))).rejects.toMatchObject(HALTED)
    expect(await first.resume(0, `resume-${spend(1).id}`, '')).toBe(true)
    expect(await second.apply(0, spend(4))).toMatchObject({ kind: 'applied', seq: 2 })
    expect(await spent(first)).toBe(4)
  }
})

it('is not fooled by a flushed ledger that was filled and trimmed past what it saw', async () => {
  const redis = await during(startRedis())
  const old = await open(redis.store, { now: () => 1 })
  await old.apply(0, spend(1))
  await redis.client.flushall()
  const newcomer = await open(redis.store)
  await Promise.all([1, 2, 3].map(() => newcomer.apply(0, spend(1))))
  await newcomer.trimJournal(0, 2)

  await expect(old.apply(0, spend(1))).rejects.toMatchObject(HALTED)
})

it.each(['meta', 'journal'])(
  'halts when only the %s key is deleted, and goes on from its position',
  async (part) => {
    const { redis, ledger } = await withSnapshotAt20Of100()
    await redis.client.del(`holdgate:{0}:${part}`)

    await expect(ledger.apply(0, spend(1))).rejects.toMatchObject(HALTED)
    await ledger.resume(0, 'resumed', '')
    expect(await ledger.apply(0, spend(1))).toMatchObject({ seq: 4 })
  },
)

it('does not take trimming for loss', async () => {
  const { redis, ledger } = await withSnapshotAt20Of100()
  const other = await open(redis.store)
  await other.apply(0, spend(1))
  await other.trimJournal(0, 3)

  expect(await ledger.apply(0, spend(1))).toMatchObject({ kind: 'applied', seq: 4 })
})
