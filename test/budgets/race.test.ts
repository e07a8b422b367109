import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf, statusCounts, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const RUNS = 20
const redis = stores.find((store) => /redis/i.test(store.name))

/** Each run has a team of its own, and so a budget that no gateway has seen. */
function teamsConfig(url) {
  const agents = Array.from({ length: RUNS }, (_, run) => [
    `agent${run}`,
    { attributes: { team: `team${run}` } },
  ])
  return { ...bankConfig(url), agents: Object.fromEntries(agents) }
}

async function raceEachTeam(gateways, bank) {
  for (let run = 0; run < RUNS; run++) {
    const agents = gateways.map((gateway) => gateway.agent(`agent${run}`))
    const answers = await together(256, (n) =>
      agents[n % agents.length].call('debit', { account: `a${n}`, amount: 1 }),
    )

    expect(bank.arrivals.splice(0), `run ${run}`).toHaveLength(50)
    expect(statusCounts(answers), `run ${run}`).toEqual({ 200: 50, 429: 206 })
    expect(await readingOf(agents[0])).toEqual({ committed: 50, held: 0 })
  }
}

describe.each(stores)('on $name', (store) => {
  it('releases exactly 50 of 256 racing debits, twenty times in a row', async () => {
    const bank = await startUpstream(() => sleep(5))
    await raceEachTeam([await startTestGateway({ store, config: teamsConfig(bank.url) })], bank)
  })

  it('releases one of two debits that race for the last credit', async () => {
    const bank = await startUpstream(() => sleep(20))
    const gateway = await startTestGateway({ store, config: bankConfig(bank.url, 10) })
    await gateway.agent().call('debit', { account: 'earlier', amount: 9 })

    const answers = await Promise.all(
      ['alice', 'bob'].map((name) => gateway.agent(name).call('debit', { account: name, amount: 1 })),
    )

    expect(answers.map((answer) => answer.state).sort()).toEqual(['committed', 'denied'])
    expect(bank.arrivals.map((arrival) => arrival.body.amount)).toEqual([9, 1])
  })

  it('counts holds: 3 of 20 calls of 30 pass a limit of 100 through two gateways', async () => {
    const bank = await startUpstream()
    const first = await startTestGateway({ store, config: bankConfig(bank.url, 100) })
    const gateways = [first, await first.sibling({ child: true })]
    const resume = bank.pause()
    let refused = 0

    const answers = together(20, async (n) => {
      const answer = await gateways[n % 2].agent().call('debit', { account: 'a', amount: 30 })
      if (answer.status === 429) refused++
      return answer
    })
    await expect.poll(() => refused).toBe(17)
    expect(await readingOf(first.agent())).toEqual({ committed: 0, held: 90 })
    resume()

    expect(statusCounts(await answers)).toEqual({ 200: 3, 429: 17 })
    expect(bank.arrivals).toHaveLength(3)
  })

  it('releases 1 of 8 calls for a customer never seen before', async () => {
    const bank = await startUpstream(() => sleep(20))
    const meters = { team_spend: { per: ['args.account'], window: 'total', limit: 50 } }
    const gateway = await startTestGateway({ store, config: { ...bankConfig(bank.url), meters } })

    await together(8, () => gateway.agent().call('debit', { account: 'new', amount: 50 }))

    expect(bank.arrivals).toHaveLength(1)
  })

  it('keeps one budget across calls by name and through the proxy', async () => {
    const bank = await startUpstream(() => sleep(5))
    const alice = (await startTestGateway({ store, config: bankConfig(bank.url) })).agent()

    await together(256, (n) =>
      n % 2
        ? alice.call('debit', { account: 'a', amount: 1 })
        : alice.post('/proxy/bank/accounts/a/debits', { amount: 1 }),
    )

    expect(bank.arrivals).toHaveLength(50)
  })
})

it('releases exactly 50 of 256 across three processes on one Redis, twenty times in a row', async () => {
  const bank = await startUpstream(() => sleep(5))
  const first = await startTestGateway({ store: redis, config: teamsConfig(bank.url), child: true })
  await raceEachTeam([first, ...(await together(2, () => first.sibling()))], bank)
}, 300_000)
