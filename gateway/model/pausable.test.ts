import { expect, it } from 'vitest'
import { inTurns } from './pausable.ts'

function fakeClock() {
  const clock = {
    now: 0,
    rests: [],
    monotonic: () => clock.now,
    async sleep(ms) {
      clock.rests.push(ms)
      clock.now += ms
    },
  }
  return clock
}

it('rests for as long as it has worked, and gathers short pieces into a turn', async () => {
  const clock = fakeClock()
  function* work() {
    for (const ms of [1, 1, 2, 90, 1]) {
      clock.now += ms
      yield
    }
    return 'done'
  }

  expect(await inTurns(work(), clock)).toBe('done')
  expect(clock.rests).toEqual([4, 90])
})

it.each([
  [1, []],
  [60, [60]],
  [9000, [1000]],
])('rests after one piece of %i ms only if it was long', async (ms, rests) => {
  const clock = fakeClock()
  function* work() {
    clock.now += ms
    yield
    return ms
  }

  expect(await inTurns(work(), clock)).toBe(ms)
  expect(clock.rests).toEqual(rests)
})
