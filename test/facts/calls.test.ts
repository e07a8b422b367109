// Facts that calls record and invalidate.

import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { debit } from '../support/live-bank.ts'
import { startFacts } from './rig.ts'

const A = { account: 'a' }
const saying = (kyc, status = 200) => ({ status, body: { account: 'a', kyc } })

describe.each(stores)('on $name', (store) => {
  it.each([
    ['check', A],
    ['open', {}],
    ['redo', A],
  ])('confirms what a committed %s records', async (tool, args) => {
    const { alice, bank, fact } = await startFacts(store)
    bank.answerNext(saying('passed'))

    const { id } = await alice.call(tool, args)

    expect(await fact()).toMatchObject({ status: 'confirmed', value: 'passed', source: `call:${id}` })
    expect((await debit(alice, 1)).status).toBe(200)
  })

  it('records nothing from a refusal, a doubt, or a result without a value of the type', async () => {
    const { alice, bank, fact, gateway } = await startFacts(store)

    for (const reply of [saying('passed', 400), saying('passed', 500), saying(undefined), saying(7)]) {
      bank.answerNext(reply)
      expect((await alice.call('check', A)).status).toBe(reply.status)
    }

    expect(await fact()).toMatchObject({ status: 'unknown' })
    expect(gateway.logs.filter(({ facts }) => facts?.includes('kyc'))).toHaveLength(2)
  })

  it.each([
    ['failed', { status: 'needs_verification', version: 2, value: 'failed' }],
    ['passed', { status: 'confirmed', version: 1, source: 'operator:olga' }],
  ])('does not put a slow result over the newer value %s', async (newer, expected) => {
    const { olga, write, begin, fact } = await startFacts(store)
    const finish = await begin('check')
    await write(olga, newer)

    await finish(saying('passed'))

    expect(await fact()).toMatchObject(expected)
  })

  it.each([200, 400])('needs verification from the release of an edit that answers %i', async (status) => {
    const { alice, bob, olga, write, begin, fact, amounts } = await startFacts(store)
    await write(olga, 'passed')
    const finish = await begin('edit')

    expect(await fact()).toMatchObject({ status: 'needs_verification', version: 2 })
    await debit(bob, 1)
    expect((await write(olga, 'passed')).body.code).toBe('wrong_state')
    await finish({ status })

    expect(await fact()).toMatchObject({ status: 'needs_verification', version: 3, invalidated_by: [] })
    await debit(alice, 2)
    expect((await write(olga, 'passed', { 'if-match': '2' })).status).toBe(412)
    await write(olga, 'passed', { 'if-match': '3' })
    await debit(alice, 3)
    expect(amounts().filter(Boolean)).toEqual([3])
  })

  it('cannot be confirmed by anyone while an invalidating call is in doubt', async () => {
    const { alice, olga, bank, write, fact } = await startFacts(store)
    bank.answerNext('reset', saying('passed'))
    const { id } = await alice.call('edit', A)

    await alice.call('check', A)
    await write(alice, 'passed')
    expect((await write(olga, 'passed')).text).toContain(id)
    expect(await fact()).toMatchObject({ status: 'needs_verification', invalidated_by: [id] })

    await olga.post(`/v1/calls/${id}/resolve`, { outcome: 'failed' })
    expect((await write(olga, 'passed')).body.status).toBe('confirmed')
  })

  it.each([
    ['check', 'edit'],
    ['edit', 'check'],
    ['redo', 'redo'],
  ])('confirms nothing when %s and %s overlap', async (first, second) => {
    const { olga, write, begin, fact } = await startFacts(store)
    await write(olga, 'passed')
    const running = [await begin(first), await begin(second)]

    for (const finish of running) await finish(saying('passed'))

    expect(await fact()).toMatchObject({ status: 'needs_verification', invalidated_by: [] })
  })

  it('is not invalidated by a call that was denied', async () => {
    const { alice, olga, write, fact } = await startFacts(store)
    await write(olga, 'passed')
    await olga.patch('/v1/tools/edit', { frozen: true })

    expect((await alice.call('edit', A)).state).toBe('denied')
    expect(await fact()).toMatchObject({ status: 'confirmed', version: 1 })
  })
})
