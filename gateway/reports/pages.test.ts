import fc from 'fast-check'
import { expect, it } from 'vitest'
import { PageChanges, rowsOf } from './pages.ts'
import { SUMS } from './spend.ts'

/** The page after each round, which adds these amounts to these rows. */
async function pagesAfter(rounds) {
  const pages = []
  const read = async () => [pages.length > 0 ? { value: pages.at(-1) } : undefined]
  for (const round of rounds) {
    const changes = new PageChanges()
    for (const [row, amount] of round) changes.add(SUMS, 'page', `row\n${row}`, [amount, 1])
    pages.push((await changes.merged(read).next()).value.writes[0].value)
  }
  return pages
}

const everyRow = (count, from = 0) => Array.from({ length: count }, (_, n) => [from + n, 1])

it('gives the sums of all rounds, and stays within half as much again as its rows need', async () => {
  const round = fc.array(fc.tuple(fc.nat(599), fc.nat(1000)), { minLength: 1, maxLength: 120, size: 'max' })
  await fc.assert(
    fc.asyncProperty(fc.array(round, { maxLength: 20, size: 'max' }), async (later) => {
      const rounds = [everyRow(500), ...later]
      const expected = new Map()
      for (const [row, amount] of rounds.flat()) {
        const [sum, calls] = expected.get(`row\n${row}`) ?? [0, 0]
        expected.set(`row\n${row}`, [sum + amount, calls + 1])
      }
      const page = (await pagesAfter(rounds)).at(-1)
      expect(rowsOf(page, SUMS)).toEqual(expected)
      expect(page.length).toBeLessThan(1.5 * JSON.stringify([...expected]).length)
    }),
    { seed: 17, numRuns: 30 },
  )
})

it('adds a small round to a large page without rewriting its rows', async () => {
  const [before, after] = await pagesAfter([everyRow(500), [[7, 5]]])
  expect(after.startsWith(`${before}\n`)).toBe(true)
  expect(rowsOf(after, SUMS).get('row\n7')).toEqual([6, 2])
})

it('stays bounded under ever new rows, and loses no amount', async () => {
  const pages = await pagesAfter(Array.from({ length: 50 }, (_, n) => everyRow(200, 10_000 + n * 200)))
  const sizes = pages.map((page) => rowsOf(page, SUMS).size)
  expect(Math.max(...sizes)).toBeLessThanOrEqual(3002)
  expect([...rowsOf(pages.at(-1), SUMS).values()].reduce((sum, [amount]) => sum + amount, 0)).toBe(10_000)
})
