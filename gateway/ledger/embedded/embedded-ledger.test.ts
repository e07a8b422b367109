import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'
import { open, recordingLog, spend, spent, step, temporaryFolder } from '../../../test/support/ledger.ts'
import { ConfigError } from '../../model/diagnostic.ts'
import { TABLE } from '../local/storage.ts'
import { openFolder } from './environment.ts'

const here = fileURLToPath(new URL('.', import.meta.url))
const build = join(here, `../../../.build-embedded-${process.pid}`)
const embedded = (folder = temporaryFolder()) => ({ kind: 'embedded' as const, folder })
const CONTAINER = ['unshare', '--user', '--map-root-user', '--pid', '--kill-child']

// Another process on the same folder. It prints a line for each step that it is told was applied.
const PROCESS = `
  import { writeSync } from 'node:fs'
  import { openEmbeddedLedger } from './embedded-ledger.ts'
  import { openFolder } from './environment.ts'
  const [folder, json] = process.argv.slice(2)
  if (json === 'lock') {
    await openFolder(folder, 'holdgate').transact(() => {
      writeSync(1, 'locked\\n')
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
    })
  }
  if (json === 'exit') await openFolder(folder, 'holdgate').transact(() => process.exit(1))
  const ledger = await openEmbeddedLedger(folder, 'holdgate', { info() {} }, { timeoutMs: 60000 }).catch((error) => {
    writeSync(1, error.message + '\\n')
    process.exit()
  })
  let count = 0
  await Promise.all([1, 2, 3, 4].map(async () => {
    while (true) {
      const id = process.pid + '-' + ++count
      const { kind } = await ledger.apply(0, { ...JSON.parse(json), id, writes: [{ key: id, value: '' }] })
      if (kind !== 'applied') return
      writeSync(1, id + '\\n')
    }
  }))
  await ledger.close()
`
beforeAll(() => {
  const stdin = { contents: PROCESS, resolveDir: here }
  const outfile = join(build, 'process.mjs')
  buildSync({ stdin, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' })
})
afterAll(() => rmSync(build, { recursive: true, force: true }))

function startProcess(folder: string, task: string, wrapper: string[] = []) {
  const [program, ...args] = [...wrapper, process.execPath, join(build, 'process.mjs'), folder, task]
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 2] })
  const lines: string[] = []
  createInterface(child.stdout).on('line', (line) => lines.push(line))
  onTestFinished(() => void child.kill('SIGKILL'))
  return { child, lines, ended: once(child, 'close') }
}

it('says at start that it serves one host', async () => {
  const log = recordingLog()
  await open(embedded(), { log })

  expect(log.lines.join()).toContain('one host only')
})

it('finishes its steps as it closes, refuses later ones, and opens again with its state and time', async () => {
  const store = embedded(join(temporaryFolder(), 'new/ledger.d'))
  const first = await open(store, { now: () => 5000 })
  const lastStep = first.apply(0, spend(7))
  await first.close()

  expect((await lastStep).kind).toBe('applied')
  await expect(first.apply(0, spend(1))).rejects.toMatchObject({ mayHaveApplied: false })
  const second = await open(store, { now: () => 1000 })
  expect(await spent(second)).toBe(7)
  expect(await second.head(0)).toMatchObject({ at: 5000, last: 1 })
})

it('shares a folder within a process, and keeps namespaces apart', async () => {
  const store = embedded()
  const one = await open(store)
  const racing = one.apply(0, spend(1, 1))
  const [two, other] = await Promise.all([open(store), open(store, { namespace: 'other' })])

  expect([(await two.apply(0, spend(1, 1))).kind, (await racing).kind]).toEqual(['conflict', 'applied'])
  await one.close()
  expect([await spent(two), await spent(other)]).toEqual([1, 0])
})

it('holds one budget across three processes', async () => {
  const store = embedded()
  const ledger = await open(store)
  const processes = [1, 2, 3].map(() => startProcess(store.folder, JSON.stringify(spend(1, 1500))))

  expect(await Promise.all(processes.map(({ ended }) => ended))).toEqual(Array(3).fill([0, null]))
  expect(processes.flatMap(({ lines }) => lines)).toHaveLength(1500)
  expect(await spent(ledger)).toBe(1500)
  expect((await ledger.head(0)).last).toBe(1500)
})

it('loses no step of another process by opening the ledger', async () => {
  const store = embedded()
  const { child, lines, ended } = startProcess(store.folder, JSON.stringify(spend(1, 6000)))
  await expect.poll(() => lines.length).toBeGreaterThan(0)

  while (child.exitCode === null && child.signalCode === null) {
    await openFolder(store.folder, 'holdgate').close()
  }

  expect(await ended).toEqual([0, null])
  expect(lines.length).toBe(6000)
})

it('keeps every confirmed step through kill -9, and no half of one', async () => {
  const store = embedded()
  const { child, lines, ended } = startProcess(store.folder, JSON.stringify(spend(1)))
  await expect.poll(() => lines.length).toBeGreaterThan(100)
  child.kill('SIGKILL')
  await ended

  const ledger = await open(store)
  expect((await ledger.read(0, lines, [])).records).not.toContain(undefined)
  expect(await spent(ledger)).toBe((await ledger.head(0)).last)
})

it('gives up on a lock that a stuck process holds, and serves again when that process dies', async () => {
  const store = embedded()
  const ledger = await open(store, { timeoutMs: 1500 })
  const { child, lines } = startProcess(store.folder, 'lock')
  await expect.poll(() => lines).toEqual(['locked'])

  await expect(ledger.apply(0, spend(1))).rejects.toMatchObject({
    name: 'LedgerUnavailable',
    mayHaveApplied: false,
  })
  child.kill('SIGKILL')

  await expect.poll(() => ledger.apply(0, step())).toMatchObject({ kind: 'applied' })
  expect(await spent(ledger)).toBe(0)
})

it('finishes its commits as it closes, and can be opened again meanwhile', async () => {
  const { folder } = embedded()
  const work = []
  for (let round = 0; round < 50; round++) {
    const { transact, storage, close } = openFolder(folder, 'holdgate')
    const commit = transact(() => storage.put('count', `${Number(storage.get('count') ?? 0) + 1}`))
    work.push(close())
    await commit
  }
  await Promise.all(work)

  const last = openFolder(folder, 'holdgate')
  onTestFinished(last.close)
  expect(last.storage.get('count')).toBe('50')
})

it.each([
  ['a process', undefined],
  ["a container's first process", CONTAINER],
])('frees the lock when %s exits in the middle of a commit', async (_, wrapper) => {
  const store = embedded()
  const ledger = await open(store)

  expect(await startProcess(store.folder, 'exit', wrapper).ended).not.toEqual([0, null])
  expect(await ledger.apply(0, spend(1))).toMatchObject({ kind: 'applied' })
})

it('names a pool of threads that is too small', async () => {
  const { lines, ended } = startProcess(embedded().folder, '{}', ['env', 'UV_THREADPOOL_SIZE=1'])
  await ended

  expect(lines.join()).toMatch(/needs two threads.*UV_THREADPOOL_SIZE/)
})

it('refuses a second container whose process has the same id', async () => {
  const { folder } = embedded()
  const first = startProcess(folder, JSON.stringify(spend(1)), CONTAINER)
  await expect.poll(() => first.lines.length).toBeGreaterThan(0)

  const second = startProcess(folder, JSON.stringify(spend(1)), CONTAINER)
  await second.ended

  expect(second.lines).toEqual([expect.stringMatching(/another container .* same id, 1\. Stop that one/)])
})

it('leaves nothing of a transaction that fails halfway', async () => {
  const store = embedded()
  const environment = openFolder(store.folder, 'holdgate')
  await environment.transact(() => environment.storage.put(`${TABLE.counters}broken`, '{'))
  await environment.close()
  const ledger = await open(store)

  const results = await Promise.allSettled(
    [spend(1), step({ counters: ['broken'] })].map((s) => ledger.apply(0, s)),
  )

  expect(results.map((result) => result.reason?.mayHaveApplied)).toEqual([false, false])
  expect(await spent(ledger)).toBe(0)
  expect(await ledger.apply(0, spend(1))).toMatchObject({ kind: 'applied', seq: 1 })
})

it.each([
  ['a file is in the way of the folder', (folder: string) => writeFileSync(folder, '')],
  [
    'a folder is in the way of the file',
    (folder: string) => mkdirSync(join(folder, 'ledger.mdb'), { recursive: true }),
  ],
  [
    'the file is not a ledger',
    (folder: string) => {
      mkdirSync(folder)
      writeFileSync(join(folder, 'ledger.mdb'), 'Not a ledger. '.repeat(2000))
    },
  ],
])('names the folder when %s', async (_what, spoil) => {
  const folder = join(temporaryFolder(), 'ledger')
  spoil(folder)

  const opening = open(embedded(folder))

  await expect(opening).rejects.toThrow(ConfigError)
  await expect(opening).rejects.toThrow(`cannot be kept in ${folder}`)
})

it('refuses a newer format', async () => {
  const store = embedded()
  const environment = openFolder(store.folder, 'holdgate')
  await environment.transact(() => environment.storage.put(TABLE.meta, '{"format":3}'))
  await environment.close()

  await expect(open(store)).rejects.toThrow(/format 3.*Upgrade holdgate/)
})
