import { describe, expect, it } from 'vitest'
import { bankConfig, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const debit = (agent, amount) => agent.call('debit', { account: 'a', amount })

/** So that a calendar window does not end in the middle of a test. */
const awayFromMinuteEnd = () => expect.poll(() => new Date().getSeconds()).toBeLessThan(45)

describe.each(stores)('on $name', (store) => {
  async function start(meter, tool = {}) {
    const bank = await startUpstream()
    const config = bankConfig(bank.url)
    const gateway = await startTestGateway({
      store,
      config: {
        ...config,
        meters: { team_spend: { ...config.meters.team_spend, ...meter } },
        tools: { debit: { ...config.tools.debit, ...tool } },
      },
    })
    return { bank, gateway, alice: gateway.agent() }
  }

  it.each(['minute', 'hour', 'day', 'week', 'month', '10m', 'total'])(
    'allows 60 and 40 of 100, then denies 1, in the window %s',
    async (window) => {
      const { bank, alice } = await start({ window, limit: 100 })
      await awayFromMinuteEnd()

      const answers = [await debit(alice, 60), await debit(alice, 40), await debit(alice, 1)]

      expect(answers.map((answer) => answer.status)).toEqual([200, 200, 429])
      expect(bank.arrivals).toHaveLength(2)
      expect('retry-after' in answers[2].headers).toBe(window !== 'total')
    },
  )

  it('counts an in_flight meter only while calls run', async () => {
    const { bank, alice } = await start({ window: 'in_flight', limit: 100 })
    const resume = bank.pause()
    const running = Promise.all([debit(alice, 60), debit(alice, 40)])
    await expect.poll(() => bank.arrivals.length).toBe(2)

    expect((await debit(alice, 1)).status).toBe(429)
    resume()
    await running

    expect((await debit(alice, 100)).status).toBe(200)
    expect(bank.arrivals).toHaveLength(3)
  })

  it('refuses amounts that are no charge, even if the schema takes them', async () => {
    const input = {
      type: 'object',
      properties: { account: { type: 'string' }, amount: { type: ['number', 'string', 'null'] } },
    }
    const { bank, alice } = await start({}, { input })

    for (const amount of ['-50', '"NaN"', '1e999', 'null', '1e300']) {
      const { status, body } = await alice.call('debit', `{"account":"a","amount":${amount}}`)
      expect([amount, status, body.code]).toEqual([amount, 400, 'invalid_arguments'])
    }

    expect(bank.arrivals).toEqual([])
    expect(await readingOf(alice)).toEqual({ committed: 0, held: 0 })
  })

  it('charges decimal amounts exactly', async () => {
    const input = { type: 'object', required: ['usd'], properties: { usd: { type: 'number' } } }
    const tool = { route: 'POST /pay', input, charges: { team_spend: 'args.usd * 100' } }
    const { bank, alice } = await start({ limit: 30 }, tool)

    for (const usd of ['0.10', '0.20', '0.01']) await alice.call('debit', `{"usd":${usd}}`)

    expect(bank.arrivals.map((arrival) => arrival.text)).toEqual(['{"usd":0.10}', '{"usd":0.20}'])
    expect(await readingOf(alice)).toEqual({ committed: 30, held: 0 })
  })

  it('remembers a spent limit on a new connection, and on a gateway that has never seen it', async () => {
    const { bank, gateway, alice } = await start({ limit: 2 })
    const call = () => alice.call('debit', { account: 'a', amount: 1 }, { connection: 'close' })

    const answers = [await call(), await call(), await call()]
    answers.push(await debit((await gateway.sibling({ child: true })).agent(), 1))

    expect(answers.map((answer) => answer.status)).toEqual([200, 200, 429, 429])
    expect(bank.arrivals).toHaveLength(2)
  })

  it('keeps a call pending whose approval lasts longer than a 32-bit timer', async () => {
    const bank = await startUpstream()
    const gateway = await startTestGateway({
      store,
      config: { ...bankConfig(bank.url), approvals: { finance: { expires: '30d' } } },
      policy:
        'permit (principal, action, resource); @id("ask") @approval("finance") forbid (principal, action, resource);',
    })
    const { id } = await debit(gateway.agent(), 1)

    const { body } = await gateway.agent().get(`/v1/calls/${id}?wait=1200ms`)

    expect(body.state).toBe('pending')
    expect((Date.parse(body.expires_at) - Date.parse(body.created_at)) / 86_400_000).toBeCloseTo(30, 2)
  })
})

it('does not start with a limit that is not a number', async () => {
  const { url } = await startUpstream()
  await expect(startTestGateway({ config: bankConfig(url, Number.NaN) })).rejects.toThrow(
    /holdgate\.yaml:\d+/,
  )
})
