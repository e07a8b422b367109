import { setImmediate as nextTurn } from 'node:timers/promises'
import { afterEach, expect, it, vi } from 'vitest'
import { inTurn, noteConnection } from './large-bodies.ts'

const KIB = 1024

afterEach(() => vi.restoreAllMocks())

it('works on about a megabyte in each turn, in the order of arrival', async () => {
  const done = []
  for (const size of [600, 601, 4000, 100]) inTurn(size * KIB, () => done.push(size))

  const turns = []
  for (let turn = 0; turn < 3; turn++) {
    await nextTurn()
    turns.push(done.splice(0))
  }

  expect(turns).toEqual([[600, 601], [4000], [100]])
})

it('lets new connections go first, but not for ever', async () => {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0)
  const work = vi.fn()
  inTurn(100 * KIB, work)

  for (const [now, calls] of [
    [0, 0],
    [100, 0],
    [101, 1],
  ]) {
    clock.mockReturnValue(now)
    noteConnection()
    await nextTurn()
    expect(work).toHaveBeenCalledTimes(calls)
  }
})
