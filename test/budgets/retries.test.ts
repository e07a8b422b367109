// What a caller who tries again, or gives up, is told and what then arrives.

import { request } from 'undici'
import { describe, expect, it } from 'vitest'
import { keyOf, PERMIT_ALL, stores } from '../support/gateway.ts'
import { debit, startBank } from '../support/live-bank.ts'

describe.each(stores)('on $name', (store) => {
  it('sends a retry under the same key after a passing refusal, and replays a lasting one', async () => {
    const { alice, bank } = await startBank({ store, debit: { refusals: ['4xx', 503] } })
    const seen = []

    for (const status of [429, 409, 503, 400]) {
      const key = { 'idempotency-key': `after-${status}` }
      const before = bank.arrivals.length
      bank.answerNext({ status })
      const answers = [await debit(alice, 1, key), await debit(alice, 1, key), await debit(alice, 1, key)]
      seen.push([...answers.map((answer) => answer.status), bank.arrivals.length - before])
    }

    expect(seen).toEqual([
      [429, 200, 200, 2],
      [409, 200, 200, 2],
      [503, 200, 200, 2],
      [400, 400, 400, 1],
    ])
  })

  it.each(['minute', '1m'])('gives no Retry-After while doubts fill a window of %s', async (window) => {
    const { alice, olga, bank } = await startBank({ store, meter: { window, limit: 10 } })
    const resume = bank.pause()
    bank.answerNext({ status: 500 })
    const first = debit(alice, 8)
    await expect.poll(() => bank.arrivals.length).toBe(1)
    expect((await debit(alice, 8)).headers['retry-after']).toBeDefined()

    resume()
    const doubted = await first
    const refused = await debit(alice, 8)

    expect([doubted.state, refused.status]).toEqual(['in_doubt', 429])
    expect(refused.headers['retry-after']).toBeUndefined()
    await olga.post(`/v1/calls/${doubted.id}/resolve`, { outcome: 'failed' })
    expect((await debit(alice, 8)).status).toBe(200)
  })
})

it.each([
  ['/v1/tools/debit', { account: 'a', amount: 80 }],
  ['/proxy/bank/accounts/a/debits', { amount: 80 }],
])('sends nothing for a caller of %s who hangs up in the queue', async (path, body) => {
  const { alice, bank, gateway, amounts } = await startBank({ policy: PERMIT_ALL })
  await gateway.reload({ config: { upstreams: { bank: { url: bank.url, concurrency: 1 } } } })
  const resume = bank.pause()
  const first = debit(alice, 1)
  await expect.poll(amounts).toEqual([1])

  const headers = { authorization: `Bearer ${keyOf('alice')}`, 'content-type': 'application/json' }
  const options = { method: 'POST', headers, body: JSON.stringify(body), signal: AbortSignal.timeout(300) }
  await expect(request(gateway.url + path, options)).rejects.toThrow()
  await alice.get('/v1/meters')
  resume()
  await first
  await debit(alice, 2)

  expect(amounts()).toEqual([1, 2])
})

it('names a pending call under the path of public_url', async () => {
  const { alice } = await startBank({ config: { public_url: 'https://example.com/gate/' } })

  const direct = await debit(alice, 30)
  const proxied = await alice.post('/proxy/bank/accounts/a/debits', { amount: 31 })

  for (const { headers, id } of [direct, proxied]) expect(headers.location).toBe(`/gate/v1/calls/${id}`)
})

it('tells where to follow a running or doubted call under the path of public_url', async () => {
  const { alice, bank, amounts } = await startBank({ config: { public_url: 'https://example.com/gate/' } })
  const keyed = () => alice.call('debit', { account: 'a', amount: 1 }, { 'idempotency-key': 'k' })
  const resume = bank.pause()
  const first = keyed()
  await expect.poll(amounts).toEqual([1])
  const running = await keyed()
  resume()
  await first
  bank.answerNext('reset')
  const doubted = await debit(alice, 2)

  expect([running.body.code, doubted.body.code]).toEqual(['in_progress', 'outcome_unknown'])
  for (const { body, id } of [running, doubted]) expect(body.detail).toContain(` /gate/v1/calls/${id}.`)
})
