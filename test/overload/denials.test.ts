// An agent that loops on a refusal must not fill the ledger.

import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { statusCounts, together } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const PER_SECOND = 6
const CALLS = 150

describe.each(stores)('on $name', (store) => {
  it.each([
    { characters: 10, perSecond: 6 },
    { characters: 4096, perSecond: 3 },
    { characters: 30_000, perSecond: 1 },
  ])(
    'records $perSecond denials a second with $characters characters of text, and counts the rest',
    async ({ characters, perSecond }) => {
      const bank = await startUpstream()
      const config = { ...bankConfig(bank.url), limits: { denials_per_second: PER_SECOND } }
      config.tools.debit.input.properties.memo = { type: 'string' }
      const gateway = await startTestGateway({ store, config })
      const tooMuch = { account: 'a', amount: 51, memo: 'x'.repeat(characters) }
      const journal = async (query) =>
        (await gateway.operator().get(`/v1/journal?limit=200&${query}`)).body.items
      const second = () => Math.floor(gateway.core.now() / 1000)

      const first = second()
      const answers = await together(CALLS, () => gateway.agent().call('debit', tooMuch))
      const seconds = second() - first + 1

      expect(statusCounts(answers)).toEqual({ 429: CALLS })
      expect(answers.at(-1).body.rules).toEqual(['limit:team_spend'])
      const recorded = (await journal('kind=denied')).length
      expect(recorded).toBeGreaterThanOrEqual(perSecond)
      expect(recorded).toBeLessThanOrEqual(perSecond * seconds)
      await expect
        .poll(async () => (await journal('kind=denials')).reduce((sum, { detail }) => sum + detail.count, 0))
        .toBe(CALLS - recorded)

      // The quota is each agent's own, and touches only denials.
      await gateway.agent('bob').call('debit', tooMuch)
      expect(await journal('kind=denied&agent=bob')).toHaveLength(1)
      expect((await gateway.agent().call('debit', { ...tooMuch, amount: 1 })).state).toBe('committed')
      expect(bank.arrivals).toHaveLength(1)
    },
  )
})
