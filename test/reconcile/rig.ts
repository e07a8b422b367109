import { expect, vi } from 'vitest'
import { LedgerUnavailable } from '../../gateway/ledger/ledger.ts'
import { bankConfig, startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

export const PROBE = 'GET /accounts/{account}/debits/{call}'

/** A gateway whose `debit` is reconciled so. `upstream` and `tool` add to the bank's and the tool's settings. */
export async function startReconciling(store, reconcile, { upstream = {}, tool = {}, ...sections } = {}) {
  const bank = await startUpstream()
  const base = bankConfig(bank.url)
  const config = {
    ...base,
    upstreams: { bank: { url: bank.url, ...upstream } },
    tools: { debit: { ...base.tools.debit, reconcile, ...tool } },
    ...sections,
  }
  const gateway = await startTestGateway({ store, config })
  const alice = gateway.agent()
  const olga = gateway.operator()
  const read = async (id) => (await olga.get(`/v1/calls/${id}`)).body
  const debit = (key = 'k', amount = 5) =>
    alice.call('debit', { account: 'a', amount }, { 'idempotency-key': key })
  return {
    bank,
    gateway,
    config,
    alice,
    olga,
    read,
    debit,
    sent: () => bank.arrivals.filter(({ method }) => method === 'POST'),
    probes: () => bank.arrivals.filter(({ method }) => method === 'GET'),
    /** Resolves with the id of a call whose connection broke once it had arrived. */
    async doubt(key?, amount?) {
      bank.answerNext('reset')
      const answer = await debit(key, amount)
      expect(answer.body.code).toBe('outcome_unknown')
      return answer.id
    },
    /** Resolves with the call. */
    async until(id, state) {
      await expect.poll(async () => (await read(id)).state).toBe(state)
      return read(id)
    },
  }
}

export const statesOf = (call) => call.history.map(({ state }) => state)

export const timeOf = (call, state) => Date.parse(call.history.find((event) => event.state === state).at)

/** Waits until a gateway's upkeep has run at a time when a young doubt was due at least once more. */
export async function afterAnotherTurn({ core }) {
  const later = core.now() + 2500
  await expect.poll(() => core.now()).toBeGreaterThan(later)
  await core.upkeep()
}

/** Stands between one gateway and its real ledger. Reads always pass. */
export function interpose({ core: { ledger } }) {
  const apply = ledger.apply.bind(ledger)
  let isCut = false
  let afterRelease: ((id: string) => unknown) | undefined
  vi.spyOn(ledger, 'apply').mockImplementation(async (shard, step) => {
    if (isCut) throw new LedgerUnavailable('The test has cut it off.', false)
    const result = await apply(shard, step)
    const release = step.indexes.find(({ index, due }) => index === 'released' && due !== null)
    if (release === undefined || result.kind === 'conflict') return result
    const react = afterRelease
    afterRelease = undefined
    await react?.(release.key)
    return result
  })
  return {
    cut(isOn = true) {
      isCut = isOn
    },
    /** The next release is applied, and its reply held back. Resolves with the call's id, and a way to go on. */
    delayRelease: () =>
      new Promise((held) => {
        afterRelease = (id) => new Promise((deliver) => held({ id, deliver }))
      }),
    /** The next release is applied, its reply lost, and the gateway cut off. */
    loseRelease() {
      afterRelease = () => {
        isCut = true
        throw new LedgerUnavailable('The test has lost its reply.', true)
      }
    },
  }
}
