import { expect } from 'vitest'
import { PERMIT_ALL } from '../support/gateway.ts'
import { startBank, toolWith } from '../support/live-bank.ts'
import type { TestStore } from '../support/stores.ts'
import type { Reply } from '../support/upstream.ts'

const POLICY = `${PERMIT_ALL}
@id("verified") forbid (principal, action == Action::"debit", resource)
unless { context.facts.kyc has value && context.facts.kyc.value == "passed" };
@id("status") forbid (principal, action == Action::"expect", resource)
unless { context.facts.kyc.status == context.args.status && context.facts.kyc.version == context.args.version };`

const reporter = { scopes: ['holdgate:report'], attributes: { team: 'research' } }
const account = { account: 'string' }

/** The fact `kyc` of the account `a`, which debits need and three tools change. */
export async function startFacts(store: TestStore, kyc: object = {}) {
  const records = { kyc: 'result.kyc' }
  const rig = await startBank({
    store,
    policy: POLICY,
    tools: {
      ...toolWith('check', account, { records }),
      ...toolWith('edit', account, { invalidates: ['kyc'] }),
      ...toolWith('redo', account, { invalidates: ['kyc'], records }),
      ...toolWith('open', {}, { records: { kyc: { key: ['result.account'], value: 'result.kyc' } } }),
      ...toolWith('expect', { ...account, status: 'string', version: 'integer' }),
    },
    config: {
      facts: { kyc: { per: ['args.account'], ...kyc } },
      agents: { alice: reporter, bob: reporter, mute: {}, gus: { ...reporter, tenant: 'globex' } },
    },
  })
  const write = (client, value, headers?) => client.put('/v1/facts/kyc', { key: ['a'], value }, headers)
  const read = () => rig.olga.get(`/v1/facts/kyc?key=${encodeURIComponent('["a"]')}`)
  return {
    ...rig,
    write,
    read,
    fact: async () => (await read()).body,
    /** Starts a call, and resolves once the bank has it. The bank answers when the result is called. */
    async begin(tool: string) {
      let answer: ((reply: Reply) => void) | undefined
      rig.bank.answerWith(
        () =>
          new Promise((resolve) => {
            answer = resolve
          }),
      )
      const call = rig.alice.call(tool, { account: 'a' })
      await expect.poll(() => answer).toBeDefined()
      rig.bank.answerWith(() => undefined)
      return (reply?: Reply) => {
        answer?.(reply)
        return call
      }
    },
  }
}
