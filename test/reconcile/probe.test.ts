import { describe, expect, it } from 'vitest'
import { stores } from '../support/gateway.ts'
import { readingOf, together } from '../support/tally.ts'
import { afterAnotherTurn, PROBE, startReconciling, statesOf, timeOf } from './rig.ts'

describe.each(stores)('on $name', (store) => {
  it("commits a call that the probe finds, and replays the probe's answer", async () => {
    const { bank, alice, doubt, debit, until, sent, probes } = await startReconciling(store, { probe: PROBE })
    bank.answerWith(() => ({ body: { found: true } }))

    const id = await doubt()

    expect((await until(id, 'committed')).history.at(-1).cause).toBe('probe')
    expect(probes()).toMatchObject([{ path: `/accounts/a/debits/${id}`, text: '' }])
    expect(await debit()).toMatchObject({ status: 200, id, body: { found: true } })
    expect(sent()).toHaveLength(1)
    expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
  })

  it('fails a call on 404 only after absent_after, and keeps its key', async () => {
    const reconcile = { probe: PROBE, absent_after: '4s' }
    const { bank, alice, doubt, debit, until, sent } = await startReconciling(store, reconcile)
    bank.answerWith(() => ({ status: 404 }))

    const call = await until(await doubt(), 'failed')

    expect(call.history.at(-1).cause).toBe('absent')
    expect(timeOf(call, 'failed') - timeOf(call, 'in_doubt')).toBeGreaterThan(3000)
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
    expect((await debit()).body.code).toBe('wrong_state')
    expect(sent()).toHaveLength(1)
  })

  it('does not trust a 404 that was asked for before absent_after, however late it comes', async () => {
    const rig = await startReconciling(store, { probe: PROBE, absent_after: '8s' })
    const id = await rig.doubt()
    const resume = rig.bank.pause()
    rig.bank.answerNext({ status: 404 })
    await expect.poll(() => rig.probes().length).toBe(1)
    const conclusive = timeOf(await rig.read(id), 'in_doubt') + 8000
    await expect.poll(() => rig.gateway.core.now()).toBeGreaterThan(conclusive)

    resume()

    expect(statesOf(await rig.until(id, 'committed'))).toEqual(['released', 'in_doubt', 'committed'])
  })

  it.each([
    ['404 without absent_after', { probe: PROBE }, [{ status: 404 }, { status: 404 }]],
    ['any other failure', { probe: PROBE, absent_after: '1ms' }, [{ status: 410 }, { status: 500 }, 'reset']],
  ])('learns nothing from %s', async (_name, reconcile, replies) => {
    const { bank, alice, doubt, until, probes } = await startReconciling(store, reconcile)
    const id = await doubt()
    bank.answerNext(...replies)

    expect(statesOf(await until(id, 'committed'))).toEqual(['released', 'in_doubt', 'committed'])
    expect(probes()).toHaveLength(replies.length + 1)
    expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
  })

  it('waits longer as the doubt grows older', async () => {
    const { bank, gateway, doubt, read } = await startReconciling(store, { probe: PROBE })
    const askedAt = []
    bank.answerWith(() => {
      askedAt.push(gateway.core.now())
      return { status: 503 }
    })
    const since = timeOf(await read(await doubt()), 'in_doubt')

    await expect.poll(() => askedAt.length, { timeout: 90_000 }).toBeGreaterThanOrEqual(5)

    // At one try a second, the fifth would come after 5 s. A busy machine only makes it later.
    expect(askedAt[4] - since).toBeGreaterThan(6500)
    expect(askedAt[4] - since).toBeGreaterThan(1.4 * (askedAt[3] - since))
  })

  it('probes each call once, with three gateways looking for work', async () => {
    const { bank, gateway, alice, debit, probes } = await startReconciling(store, { probe: PROBE })
    const gateways = [gateway, await gateway.sibling(), await gateway.sibling()]
    bank.answerWith(({ method }) => (method === 'POST' ? 'reset' : undefined))
    const ids = (await together(20, (order) => debit(`k${order}`, 1))).map(({ id }) => id)

    await expect
      .poll(async () => {
        await Promise.all(gateways.map(({ core }) => core.upkeep()))
        return readingOf(alice)
      })
      .toEqual({ committed: 20, held: 0 })

    expect(
      probes()
        .map(({ path }) => path.split('/').at(-1))
        .sort(),
    ).toEqual(ids.sort())
  })

  it("leaves an operator's word alone when a probe answers afterwards", async () => {
    const rig = await startReconciling(store, { probe: PROBE, absent_after: '1ms' })
    const id = await rig.doubt()
    const resume = rig.bank.pause()
    rig.bank.answerNext({ status: 404 })
    await expect.poll(() => rig.probes().length).toBe(1)

    await rig.olga.post(`/v1/calls/${id}/resolve`, { outcome: 'committed' })
    resume()
    await afterAnotherTurn(rig.gateway)

    expect(statesOf(await rig.read(id))).toEqual(['released', 'in_doubt', 'committed'])
    expect(await readingOf(rig.alice)).toEqual({ committed: 5, held: 0 })
  })

  it("is not held up by another upstream's probes, which never get an answer", async () => {
    const rig = await startReconciling(store, { probe: PROBE })
    const { bank, config, gateway, alice } = rig
    const stuck = { ...config.tools.debit, upstream: 'slow', charges: {} }
    await gateway.reload({
      config: {
        upstreams: { ...config.upstreams, slow: { url: `${bank.url}/slow`, timeout: '10m' } },
        tools: { ...config.tools, stuck },
      },
    })
    bank.answerWith(({ method, path }) =>
      method === 'POST' ? 'reset' : path.startsWith('/slow') ? 'hang' : undefined,
    )
    await together(200, () => alice.call('stuck', { account: 'a', amount: 1 }))
    await expect.poll(() => rig.probes().length).toBeGreaterThan(0)

    await rig.until((await rig.debit()).id, 'committed')

    expect(await readingOf(alice)).toEqual({ committed: 5, held: 0 })
    await bank.close()
  })
})
