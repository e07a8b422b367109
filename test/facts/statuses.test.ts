import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { debit, journalOf } from '../support/live-bank.ts'
import { statusCounts, together } from '../support/tally.ts'
import { startFacts } from './rig.ts'

/** Writes, in order, and what the fact is then. Olga is an operator; the others are agents. */
const TABLE = [
  ['', { status: 'unknown', version: 0 }],
  ['olga:passed', { status: 'confirmed', version: 1, value: 'passed', source: 'operator:olga' }],
  ['alice:passed', { status: 'uncertain', version: 1, value: 'passed', source: 'agent:alice' }],
  ['alice:passed bob:passed', { status: 'uncertain' }],
  ['alice:failed alice:passed', { status: 'uncertain', value: 'passed' }],
  ['olga:passed alice:passed', { status: 'confirmed', version: 1, source: 'operator:olga' }],
  [
    'olga:passed alice:failed',
    { status: 'contradicted', value: 'passed', rival: { value: 'failed', source: 'agent:alice' } },
  ],
  ['alice:passed bob:failed', { status: 'contradicted', value: 'passed', rival: { value: 'failed' } }],
  ['alice:passed bob:passed bob:failed', { status: 'contradicted', source: 'agent:alice' }],
  ['alice:passed bob:passed alice:failed', { status: 'contradicted', source: 'agent:bob' }],
  ['olga:passed alice:failed alice:passed', { status: 'contradicted', rival: { value: 'failed' } }],
  ['olga:failed alice:passed olga:passed', { status: 'confirmed', version: 3, value: 'passed' }],
] as const

describe.each(stores)('on $name', (store) => {
  it.each(TABLE)('after the writes "%s", rules and operators see %j', async (writes, expected) => {
    const rig = await startFacts(store)

    for (const [who, value] of writes.split(' ').map((write) => write.split(':'))) {
      if (value !== undefined) expect((await rig.write(rig[who], value)).status).toBe(200)
    }

    const fact = await rig.fact()
    expect(fact).toMatchObject(expected)
    const { status, version } = fact
    expect((await rig.alice.call('expect', { account: 'a', status, version })).status).toBe(200)
    await debit(rig.alice, 1)
    expect(rig.amounts().includes(1)).toBe(status === 'confirmed')
  })

  it('goes stale after its ttl, and an agent cannot make it fresh', async () => {
    const { alice, olga, write, fact, amounts } = await startFacts(store, { ttl: '200ms' })
    await write(olga, 'passed')

    await expect.poll(fact).toMatchObject({ status: 'stale', version: 1, value: 'passed' })
    expect((await debit(alice, 1)).body.rules).toEqual(['verified'])
    expect((await write(alice, 'passed')).body.status).toBe('uncertain')
    expect((await debit(alice, 1)).body.rules).toEqual(['verified'])
    expect(amounts()).toEqual([])
  })

  it('binds the next call on another gateway, for that key and tenant only', async () => {
    const { olga, gateway, write, amounts } = await startFacts(store)
    const other = await gateway.sibling()
    await write(olga, 'passed')

    await debit(other.agent(), 1)
    await other.agent().call('debit', { account: 'b', amount: 2 })
    await debit(other.agent('gus'), 3)
    await write(olga, 'failed')
    await debit(other.agent(), 4)

    expect(amounts()).toEqual([1])
  })

  it('keeps each value with its source in the history and the journal', async () => {
    const { alice, olga, write, fact } = await startFacts(store)
    await write(olga, 'one')
    await write(alice, 'two')
    await write(olga, 'three')

    expect((await fact()).history).toMatchObject([
      { version: 3, status: 'confirmed', value: 'three', source: 'operator:olga' },
      { version: 2, status: 'contradicted', value: 'two', source: 'agent:alice' },
      { version: 1, status: 'confirmed', value: 'one', source: 'operator:olga' },
    ])
    expect(await journalOf(olga, 'fact')).toMatchObject([{ by: 'olga' }, { agent: 'alice' }, { by: 'olga' }])
  })

  it('takes one of the writes that race with the same If-Match', async () => {
    const { olga, gateway, write, read } = await startFacts(store)
    const other = (await gateway.sibling()).operator()

    for (const version of [0, 1]) {
      const { etag } = (await read()).headers
      expect(etag).toBe(`"${version}"`)
      const answers = await together(8, (at) => write(at % 2 ? olga : other, `v${at}`, { 'if-match': etag }))
      expect(statusCounts(answers)).toEqual({ 200: 1, 412: 7 })
      expect((await read()).body.value).toBe(answers.find(({ status }) => status === 200).body.value)
    }
    expect((await write(olga, 'x', { 'if-match': 'latest' })).status).toBe(400)
  })

  it('refuses a bad write, and changes nothing', async () => {
    const { alice, bob, olga, gateway, write, fact } = await startFacts(store)
    await olga.patch('/v1/agents/bob', { frozen: true })

    const answers = [
      await write(gateway.agent('mute'), 'passed'),
      await write(bob, 'passed'),
      await write(olga, 7),
      await write(alice, 'x'.repeat(4097)),
      await olga.put('/v1/facts/kyc', { key: ['a', 'b'], value: 'passed' }),
      await alice.put('/v1/facts/kyc', { key: ['a'], value: 'passed', source: 'operator:olga' }),
      await olga.put('/v1/facts/kcy', { key: ['a'], value: 'passed' }),
    ]

    expect(answers.map(({ status }) => status)).toEqual([403, 403, 400, 400, 400, 400, 404])
    expect(await fact()).toMatchObject({ status: 'unknown', version: 0 })
  })
})
