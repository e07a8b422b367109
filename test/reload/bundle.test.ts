import { describe, expect, it, vi } from 'vitest'
import { openCore } from '../../gateway/gate/core.ts'
import { keyOf, PERMIT_ALL, stores } from '../support/gateway.ts'
import { recordingLog } from '../support/ledger.ts'
import { debit, FORBID_DEBITS, journalOf, startBank, toolWith } from '../support/live-bank.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const CLOSED = PERMIT_ALL + FORBID_DEBITS
const generationOf = async (gateway) => (await gateway.operator().get('/v1/status')).body.generation

describe.each(stores)('on $name', (store) => {
  const start = (setup = {}) => startBank({ store, policy: PERMIT_ALL, ...setup })

  it('publishes through the API, once for each change, and keeps the readings', async () => {
    const { alice, olga, gateway, config, amounts } = await start()
    const idle = await gateway.sibling()
    await debit(alice, 60)
    const meters = { team_spend: { ...config.meters.team_spend, limit: 70 } }

    expect((await gateway.reload({ config: { meters } })).body).toMatchObject({
      generation: 2,
      changed: true,
    })
    expect((await gateway.reload()).body).toEqual({
      generation: 2,
      changed: false,
      restart: [],
      dead_keys: [],
    })

    await expect.poll(() => idle.core.bundle().generation).toBe(2)
    expect([(await debit(idle.agent(), 11)).status, (await debit(alice, 10)).status]).toEqual([429, 200])
    expect(amounts()).toEqual([60, 10])
    expect((await journalOf(olga, 'bundle')).at(-1)).toMatchObject({ by: 'olga', detail: { generation: 2 } })
  })

  it('changes nothing for a bad bundle, not even an upstream, and says why', async () => {
    const { alice, gateway, config, amounts } = await start({ meter: { window: 'month' } })
    const upstreams = { bank: { url: (await startUpstream()).url } }
    const reshaped = (change) => ({ meters: { team_spend: { ...config.meters.team_spend, ...change } } })
    const mistakes = [
      [{}, 'permit (principal, action', /rules\.cedar/],
      [{}, `${CLOSED} forbid (principal, action, resource) when { context.args.amuont > 1 };`, /amuont/],
      [reshaped({ limt: 5 }), CLOSED, /limt/],
      [reshaped({ window: 'day' }), CLOSED, /new name/],
      [reshaped({ per: [] }), CLOSED, /new name/],
      [reshaped({ counts: 'attempts' }), CLOSED, /new name/],
      [{ timezone: 'Asia/Tokyo' }, CLOSED, /time zone/],
    ] as const

    for (const [sections, policy, cause] of mistakes) {
      const answer = await gateway.reload({ config: { ...config, upstreams, ...sections }, policy })
      expect(answer).toMatchObject({ status: 400, body: { code: 'invalid_bundle' } })
      expect(JSON.stringify(answer.body.diagnostics)).toMatch(cause)
      await debit(alice, 1)
    }

    expect(amounts()).toHaveLength(mistakes.length)
    expect(await generationOf(gateway)).toBe(1)
  })

  it('settles a call in flight whose tool, agent and upstream are removed', async () => {
    const { alice, bob, gateway, bank, config, amounts } = await start()
    const next = await startUpstream()
    const resume = bank.pause()
    const running = debit(alice, 60)
    await expect.poll(amounts).toEqual([60])

    const tools = toolWith('ping', {}, { upstream: 'next', charges: { team_spend: 1 } })
    const upstreams = { next: { url: next.url } }
    await gateway.reload({ config: { upstreams, tools, agents: { bob: config.agents.bob } } })
    resume()

    expect((await running).state).toBe('committed')
    await bob.call('ping')
    expect(next.arrivals).toHaveLength(1)
    expect(await readingOf(bob)).toEqual({ committed: 61, held: 0 })
  })

  it('names the keys that need a restart', async () => {
    const { gateway } = await start()

    expect((await gateway.reload({ config: { namespace: 'other' } })).body.restart).toEqual(['namespace'])
    const limits = { connections: 77 }
    expect((await gateway.reload({ config: { limits } })).body.restart).toContain('limits.connections')
  })

  it('does not let an old gateway undo a change by restarting', async () => {
    const { gateway, config, amounts } = await start()
    const old = await gateway.sibling()
    await gateway.reload({ policy: CLOSED, config: { agents: { bob: config.agents.bob } } })

    await old.restart()

    expect(await generationOf(old)).toBe(2)
    for (const each of [old, gateway]) {
      expect((await debit(each.agent('alice'), 1)).status).toBe(401)
      expect((await debit(each.agent('bob'), 1)).status).toBe(403)
    }
    expect(amounts()).toEqual([])
    expect(old.logs).toContainEqual(expect.objectContaining({ msg: expect.stringMatching(/superseded/) }))
  })

  it('does not publish files that were superseded while it was starting', async () => {
    const { gateway } = await start()
    const { ledger, settings } = gateway.core
    const source = { ...gateway.core.bundle().source, timezone: 'Asia/Tokyo' }
    const held = []
    const apply = ledger.apply.bind(ledger)
    const spy = vi.spyOn(ledger, 'apply').mockImplementation(async (shard, step) => {
      if (step.writes.some(({ key }) => key === 'bundle')) {
        spy.mockRestore()
        await new Promise((resolve) => held.push(resolve))
      }
      return apply(shard, step)
    })

    const starting = openCore({ ledger, source, settings, log: recordingLog() })
    await expect.poll(() => held).toHaveLength(1)
    await gateway.core.publish(source)
    await gateway.reload({ policy: CLOSED })
    held[0]()
    const slow = await starting
    await slow.close(0)

    expect(slow.bundle().generation).toBe(3)
    expect((await debit(gateway.agent(), 1)).status).toBe(403)
  })

  it.each(['starts alone', 'is reloaded'])('keeps removed keys dead when an old gateway %s', async (how) => {
    const { gateway, config, amounts } = await start()
    const old = await gateway.sibling()
    const agents = { ...config.agents, alice: { ...config.agents.alice, key: keyOf('alice-2') } }
    await gateway.reload({ policy: CLOSED, config: { agents, operators: { olga: config.operators.olga } } })

    if (how === 'is reloaded') await old.reload()
    else await gateway.stop().then(() => old.restart())

    expect(await generationOf(old)).toBe(3)
    expect((await debit(old.agent('alice'), 1)).status).toBe(401)
    expect((await old.operator('fred').get('/v1/calls')).status).toBe(401)
    await debit(old.agent('bob'), 2)
    expect(amounts()).toEqual([2])
    const warned = old.logs.filter(({ msg }) => /stays dead/.test(msg)).map(({ id }) => id)
    expect(warned).toEqual(expect.arrayContaining(['alice', 'fred']))
  })

  it('leaves all gateways on one bundle when two publish at once', async () => {
    const { gateway } = await start()
    const other = await gateway.sibling()

    const answers = await Promise.all([
      gateway.reload({ policy: CLOSED }),
      other.reload({ policy: CLOSED.replace('closed', 'shut') }),
    ])

    expect(answers.map(({ body }) => body.generation).sort()).toEqual([2, 3])
    const rules = [answers[0].body.generation === 3 ? 'closed' : 'shut']
    for (const each of [gateway, other]) expect((await debit(each.agent(), 1)).body.rules).toEqual(rules)
  })
})
