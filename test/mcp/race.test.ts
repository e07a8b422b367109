import { describe, expect, it } from 'vitest'
import { client } from '../support/client.ts'
import { bankConfig, keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'
import { connect } from './clients.ts'

describe.each(stores)('on $name', (store) => {
  it('releases exactly 50 of 256 calls that race through every entrance', async () => {
    const bank = await startUpstream()
    const config = { ...bankConfig(bank.url), upstreams: { bank: { url: bank.url, listen: '127.0.0.1:0' } } }
    const gateway = await startTestGateway({ store, config })
    const ownPort = client(() => gateway.addresses.proxies.bank, keyOf('bob'))
    const clients = await Promise.all([
      connect(gateway, { sdk: '2.6 modern' }),
      connect(gateway, { sdk: '1.32', agent: 'bob' }),
      connect(gateway, { over: 'stdio' }),
      connect(gateway, { sdk: '1.32', over: 'all-in-one', agent: 'bob' }),
    ])
    const entrances = [
      ...clients.map(
        ({ call }) =>
          (account) =>
            call('debit', { account, amount: 1 }),
      ),
      (account) => gateway.agent().call('debit', { account, amount: 1 }),
      (account) => gateway.agent().post(`/proxy/bank/accounts/${account}/debits`, { amount: 1 }),
      (account) => ownPort.post(`/accounts/${account}/debits`, { amount: 1 }),
    ]
    const race = (count) =>
      Promise.all(Array.from({ length: count }, (_, at) => entrances[at % entrances.length](`account-${at}`)))

    const answers = await race(256)

    const outcomes = answers.map(({ state, code, body }) => code ?? body?.code ?? state)
    expect(outcomes.filter((outcome) => outcome === 'committed')).toHaveLength(50)
    expect(outcomes.filter((outcome) => outcome === 'limit_exceeded')).toHaveLength(206)
    expect(bank.arrivals).toHaveLength(50)
  })
})
