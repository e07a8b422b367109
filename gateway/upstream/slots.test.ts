import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { Slots } from './slots.ts'

const open = (concurrency, timeoutMs = 30_000) => new Slots({ name: 'bank', concurrency, timeoutMs })

beforeEach(() => vi.useFakeTimers())
afterEach(() => vi.useRealTimers())

it('gives a free slot at once, and no more for releasing one twice', () => {
  const slots = open(2)
  const first = slots.take('a')
  first.release()
  first.release()
  expect(['a', 'a', 'a'].map((agent) => slots.take(agent) instanceof Promise)).toEqual([false, false, true])
})

it('lets waiting agents take turns', async () => {
  const slots = open(1)
  const held = slots.take('noisy')
  const order = []
  const calls = ['noisy', 'noisy', 'noisy', 'b', 'c', 'b'].map(async (agent) => {
    const slot = await slots.take(agent)
    order.push(agent)
    slot.release()
  })
  held.release()
  await Promise.all(calls)
  expect(order).toEqual(['noisy', 'b', 'c', 'noisy', 'b', 'noisy'])
  expect(vi.getTimerCount()).toBe(0)
})

it.each([
  [30_000, 5000],
  [200, 200],
])('with a timeout of %d ms, stops waiting after %d ms and loses no slot', async (timeoutMs, waitMs) => {
  const slots = open(1, timeoutMs)
  const held = slots.take('a')
  const early = slots.take('a')
  vi.advanceTimersByTime(1)
  const late = slots.take('a')
  vi.advanceTimersByTime(waitMs - 1)
  expect(await early).toMatchObject({ code: 'overloaded' })
  held.release()
  const slot = await late
  slot.release()
  expect(slots.take('b')).not.toBeInstanceOf(Promise)
})

it('refuses the noisy agent at once when the queue is full, and makes room for another', async () => {
  const slots = open(1)
  const held = slots.take('noisy')
  const flood = Array.from({ length: 1024 }, () => slots.take('noisy'))
  expect(await slots.take('noisy')).toMatchObject({ code: 'overloaded' })

  const quiet = slots.take('quiet')
  expect(await flood.at(-1)).toMatchObject({ code: 'overloaded' })
  held.release()
  const next = await flood[0]
  next.release()
  expect(await quiet).toHaveProperty('release')
})
