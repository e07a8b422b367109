import type { Client } from './client.ts'

/** Starts `count` pieces of work at once. */
export function together<T>(count: number, work: (index: number) => Promise<T>) {
  return Promise.all(Array.from({ length: count }, (_, index) => work(index)))
}

/** How many answers had each status. */
export function statusCounts(answers: { status: number }[]) {
  const counts: Record<number, number> = {}
  for (const { status } of answers) counts[status] = (counts[status] ?? 0) + 1
  return counts
}

/** The agent's own reading of a meter. */
export async function readingOf(agent: Client, meter = 'team_spend') {
  const { body } = await agent.get('/v1/meters')
  const { committed, held } = body.items.find((item) => item.meter === meter)
  return { committed, held }
}
