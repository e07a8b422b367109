// Senders that fall behind, and doubts that only time or an operator can end.

import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { afterAnotherTurn, interpose, PROBE, startReconciling, statesOf, timeOf } from './rig.ts'

const upstream = { timeout: '3s' }

describe.each(stores)('on $name', (store) => {
  it('books the hold after assume_committed_after, and asks the upstream nothing', async () => {
    const { bank, alice, doubt, debit, until } = await startReconciling(store, {
      assume_committed_after: '3s',
    })

    const call = await until(await doubt(), 'committed')

    expect(call.history.at(-1).cause).toBe('assumed')
    expect(timeOf(call, 'committed') - timeOf(call, 'in_doubt')).toBeGreaterThan(2000)
    expect(await debit()).toMatchObject({ status: 200, body: { call: call.id, state: 'committed' } })
    expect(bank.arrivals).toHaveLength(1)
    expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
  })

  it('keeps a doubt past retention and a restart, and starts retention when it ends', async () => {
    const rig = await startReconciling(store, undefined, { retention: { calls: '1s' } })
    const id = await rig.doubt()
    await rig.gateway.restart()
    await afterAnotherTurn(rig.gateway)

    expect(await rig.debit()).toMatchObject({ state: 'in_doubt', id })
    expect(await readingOf(rig.alice)).toEqual({ committed: 0, held: 5 })
    expect(rig.sent()).toHaveLength(1)

    await rig.olga.post(`/v1/calls/${id}/resolve`, { outcome: 'committed' })
    await expect.poll(async () => (await rig.read(id)).code).toBe('not_found')

    expect((await rig.debit()).id).not.toBe(id)
    expect(rig.sent()).toHaveLength(2)
    expect(await readingOf(rig.alice)).toEqual({ committed: 10, held: 0 })
  })

  it('does not send a call whose sender wakes after its deadline', async () => {
    const rig = await startReconciling(store, undefined, { upstream: { timeout: '1s' } })
    const delaying = interpose(rig.gateway).delayRelease()
    const answering = rig.debit()
    const { id, deliver } = await delaying
    expect((await rig.until(id, 'in_doubt')).history.at(-1).cause).toBe('deadline')

    deliver()

    expect(await answering).toMatchObject({ state: 'failed', body: { code: 'upstream_unreachable' } })
    expect(rig.bank.arrivals).toHaveLength(0)
    expect(await readingOf(rig.alice)).toEqual({ committed: 0, held: 0 })
  })

  it('does not send it either once a probe has given its hold to another call', async () => {
    const rig = await startReconciling(store, { probe: PROBE, absent_after: '1ms' }, { upstream })
    rig.bank.answerWith(({ method }) => ({ status: method === 'GET' ? 404 : 200 }))
    const delaying = interpose(rig.gateway).delayRelease()
    const answering = rig.debit('paused', 50)
    const { id, deliver } = await delaying
    await rig.until(id, 'failed')
    const other = await rig.debit('other', 50)

    deliver()

    expect((await answering).state).toBe('failed')
    expect(rig.sent()).toMatchObject([{ headers: { 'idempotency-key': other.id } }])
    expect(await readingOf(rig.alice)).toEqual({ committed: 50, held: 0 })
  })

  describe('a real answer that reaches the ledger late', () => {
    /** The sender gets its answer while it is cut off, and another gateway doubts the call. */
    async function answeredButDoubted(status, sections = {}) {
      const rig = await startReconciling(store, undefined, { upstream, ...sections })
      const olga = (await rig.gateway.sibling()).operator()
      const link = interpose(rig.gateway)
      rig.bank.answerWith(() => {
        link.cut()
        return { status }
      })
      const answer = await rig.debit()
      expect(answer.status).toBe(status)
      const read = async () => (await olga.get(`/v1/calls/${answer.id}`)).body
      await expect.poll(async () => (await read()).state).toBe('in_doubt')
      return { ...rig, olga, read, link, id: answer.id }
    }

    it('fails the call if it was a refusal', async () => {
      const { alice, link, id, until } = await answeredButDoubted(402)

      link.cut(false)

      expect((await until(id, 'failed')).response.status).toBe(402)
      expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
    })

    it('commits a call that an operator had failed', async () => {
      const { bank, alice, olga, link, id, until } = await answeredButDoubted(200)
      await olga.post(`/v1/calls/${id}/resolve`, { outcome: 'failed' })

      link.cut(false)

      const call = await until(id, 'committed')
      expect(statesOf(call)).toEqual(['released', 'in_doubt', 'failed', 'committed'])
      expect(call.history.at(-1).cause).toBe('late_answer')
      expect(bank.arrivals).toHaveLength(1)
      expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
    })

    it('is booked although the ledger has forgotten the call', async () => {
      const { alice, olga, link, id, read } = await answeredButDoubted(200, { retention: { calls: '1s' } })
      await olga.post(`/v1/calls/${id}/resolve`, { outcome: 'failed' })
      await expect.poll(async () => (await read()).code).toBe('not_found')

      link.cut(false)

      await expect.poll(async () => (await alice.get('/v1/meters')).status).toBe(200)
      await expect.poll(() => readingOf(alice)).toEqual({ committed: 5, held: 0 })
    })
  })
})
