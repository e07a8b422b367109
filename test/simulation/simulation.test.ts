import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { root } from '../support/build.ts'
import { PATHS } from './paths.ts'
import { PLANTS } from './plants.mjs'

const SEEDS = 300
const PATIENCE_MS = 600_000

function run(...args: (string | number)[]) {
  const command = [join(root, 'test/simulation/run.mjs'), ...args.map(String)]
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, command, { timeout: PATIENCE_MS }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    )
  })
}

async function simulate(...args: (string | number)[]) {
  const { code, stdout, stderr } = await run('--json', ...args)
  expect(stderr).toBe('')
  return { code, ...JSON.parse(stdout) }
}

describe('the simulation', { timeout: PATIENCE_MS }, () => {
  it(`keeps the promises on ${SEEDS} seeds, which reach every path`, async () => {
    const { code, failure, passed, reached } = await simulate('--seeds', SEEDS)

    expect({ code, failure, passed }).toEqual({ code: 0, failure: undefined, passed: SEEDS })
    expect(PATHS.filter((path) => !(reached[path] > 0))).toEqual([])
  })

  it('gives one seed the same trace twice, whatever ran before it', async () => {
    const first = await simulate('--seed', 7)
    const second = await simulate('--seed', 7)
    const afterOthers = await simulate('--from', 4, '--seeds', 4)

    expect(first.trace.length).toBeGreaterThan(100)
    expect(second.trace).toEqual(first.trace)
    expect(afterOthers.digest).toBe(first.digest)
  })

  it.each(Object.keys(PLANTS))('catches the planted bug %s', async (plant) => {
    const { code, failure } = await simulate('--plant', plant, '--seeds', SEEDS)

    expect(code).toBe(1)
    expect(PLANTS[plant].checks).toContain(failure.check)
  })

  it('prints a command that replays a failure', async () => {
    const found = await run('--plant', 'dropped-guard')
    const [, replay] = /^Replay it: npm run simulate -- (.+)$/m.exec(found.stdout) ?? []
    const replayed = await run(...replay.split(' '))

    expect(replayed.code).toBe(1)
    expect(replayed.stdout).toContain('VIOLATION')
    expect(replayed.stdout.endsWith(found.stdout)).toBe(true)
  })

  it('refuses a seed that is not a number', async () => {
    const { code, stderr } = await run('--seed', 'seven')

    expect(code).toBe(2)
    expect(stderr).toContain('Give a whole number')
  })
})
