// The unmodified OpenAI SDK, with its retries on, against a mock of the API.

import type { ServerResponse } from 'node:http'
import OpenAI from 'openai'
import { describe, expect, it } from 'vitest'
import { keyOf, startTestGateway, stores } from '../support/gateway.ts'
import { readingOf } from '../support/tally.ts'
import { startUpstream } from '../support/upstream.ts'

const chat = {
  upstream: 'openai',
  route: 'POST /chat/completions',
  input: {
    type: 'object',
    required: ['model', 'max_tokens'],
    properties: { model: { type: 'string' }, max_tokens: { type: 'integer' } },
    additionalProperties: true,
  },
  charges: { tokens: { amount: 'args.max_tokens', settle: 'result.usage.completion_tokens' }, requests: 1 },
}
const policy = `
@id("all") permit (principal, action, resource);
@id("no-old") forbid (principal, action, resource) when { context.args.model == "old" };
@id("large") @approval("finance") forbid (principal, action, resource) when { context.args.model == "large" };`

const ask = { model: 'small', max_tokens: 400, messages: [{ role: 'user', content: 'Hello' }] }
const usage = { prompt_tokens: 3, completion_tokens: 17 }
const event = (data) => `data: ${JSON.stringify(data)}\n\n`
const delta = (content) => event({ choices: [{ delta: { content } }], usage: null })

describe.each(stores)('on $name', (store) => {
  async function start(requests = { window: '1m' }) {
    const api = await startUpstream(() => ({ body: { choices: [{ message: { content: 'Hi' } }], usage } }))
    const gateway = await startTestGateway({
      store,
      policy,
      config: {
        upstreams: { openai: { url: `${api.url}/v1`, headers: { authorization: 'Bearer sk-real' } } },
        meters: { tokens: { window: '24h', limit: 1000 }, requests: { ...requests, counts: 'attempts' } },
        approvals: { finance: {} },
        tools: { chat },
        agents: { alice: {} },
        operators: { olga: { roles: ['finance'] } },
      },
    })
    const statuses = []
    const { completions } = new OpenAI({
      baseURL: `${gateway.url}/proxy/openai`,
      apiKey: keyOf('alice'),
      async fetch(url, init) {
        const response = await fetch(url, init)
        statuses.push(response.status)
        return response
      },
    }).chat
    return { api, completions, statuses, tokens: () => readingOf(gateway.agent(), 'tokens') }
  }

  it('sees success as success, and the real usage is booked', async () => {
    const { api, completions, tokens } = await start()

    const completion = await completions.create(ask)

    expect(completion.choices[0].message.content).toBe('Hi')
    expect(api.arrivals).toMatchObject([
      { path: '/v1/chat/completions', body: ask, headers: { authorization: 'Bearer sk-real' } },
    ])
    expect(await tokens()).toEqual({ committed: 17, held: 0 })
  })

  it.each([
    ['its usage', event({ choices: [], usage }), 17],
    ['the hold if it reports none', '', 400],
  ])('streams word by word, and books %s', async (_, last, booked) => {
    const { api, completions, tokens } = await start()
    let upstream: ServerResponse
    api.answerWith((_arrival, response) => {
      upstream = response.writeHead(200, { 'content-type': 'text/event-stream' })
      upstream.write(delta('Hel'))
      return 'hang'
    })

    let text = ''
    for await (const chunk of await completions.create({ ...ask, stream: true })) {
      text += chunk.choices[0]?.delta.content ?? ''
      if (text !== 'Hel') continue
      expect(await tokens()).toEqual({ committed: 0, held: 400 })
      upstream.end(`${delta('lo')}${last}data: [DONE]\n\n`)
    }

    expect(text).toBe('Hello')
    await expect.poll(tokens).toEqual({ committed: booked, held: 0 })
  })

  it.each([
    [{ model: 'old' }, OpenAI.PermissionDeniedError, 'denied'],
    [{ model: 'large' }, OpenAI.PermissionDeniedError, 'approval_pending'],
    [{ model: 'large', stream: true }, OpenAI.PermissionDeniedError, 'approval_pending'],
    [{ max_tokens: 1001 }, OpenAI.RateLimitError, 'limit_exceeded'],
    [{ max_tokens: undefined }, OpenAI.BadRequestError, 'invalid_arguments'],
  ])('throws for %j, after one try', async (change, kind, code) => {
    const { api, completions, statuses } = await start()

    const error = await completions.create({ ...ask, ...change }).catch((thrown) => thrown)

    expect(error).toBeInstanceOf(kind)
    expect(error.code).toBe(code)
    expect(statuses).toHaveLength(1)
    expect(api.arrivals).toEqual([])
  })

  it('does not wait for a budget that is spent until tomorrow', async () => {
    const { completions, statuses } = await start()
    await completions.create(ask)

    const error = await completions.create({ ...ask, max_tokens: 1000 }).catch((thrown) => thrown)

    expect(Number(error.headers.get('retry-after'))).toBeGreaterThan(80_000)
    expect(statuses).toEqual([200, 429])
  })

  it('waits out a short rate limit by itself', async () => {
    const { api, completions, statuses } = await start({ window: '4s', limit: 1 })

    await Promise.all([completions.create(ask), completions.create(ask)])

    expect(statuses.sort()).toEqual([200, 200, 429])
    expect(api.arrivals).toHaveLength(2)
  })

  it.each([['reset'], [{ status: 503, body: { error: { message: 'Busy' } } }]])(
    'does not retry a call in doubt (%#)',
    async (reply) => {
      const { api, completions, statuses } = await start()
      api.answerNext(reply)

      await expect(completions.create(ask)).rejects.toBeInstanceOf(OpenAI.InternalServerError)

      expect(statuses).toHaveLength(1)
      expect(api.arrivals).toHaveLength(1)
    },
  )
})
