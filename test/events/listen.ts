import { createParser } from 'eventsource-parser'
import { request } from 'undici'
import { afterTest } from '../support/after-test.ts'
import { keyOf, type TestGateway } from '../support/gateway.ts'

/** Resolves once the stream is open. `events` fills as they come. */
export async function listen(gateway: TestGateway, { as = 'olga', query = '', after = '' } = {}) {
  const { body, statusCode } = await request(`${gateway.adminUrl}/v1/events${query}`, {
    headers: { authorization: `Bearer ${keyOf(as)}`, 'last-event-id': after },
  })
  const events: { id?: string; type?: string; data: ReturnType<typeof JSON.parse> }[] = []
  const parser = createParser({
    onEvent: ({ id, event, data }) => events.push({ id, type: event, data: JSON.parse(data) }),
  })
  body.setEncoding('utf8')
  body.on('data', (chunk) => parser.feed(chunk.toString())).on('error', () => {})
  const close = () => void body.destroy()
  afterTest(close)
  return { status: statusCode, events, close, hasEnded: () => body.readableEnded }
}
