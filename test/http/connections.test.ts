import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { bankConfig, keyOf, startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'

const FRAMINGS = {
  'a length': (body) => `content-length: ${body.length}\r\n\r\n${body}`,
  chunks: (body) => {
    const chunks = [body.slice(0, 5), body.slice(5), '']
    return `transfer-encoding: chunked\r\n\r\n${chunks.map((it) => `${it.length.toString(16)}\r\n${it}\r\n`).join('')}`
  },
}

describe.each(Object.keys(FRAMINGS))('requests with %s on one connection', (framing) => {
  const amounts = [1, 2, 3, 4]
  const requests = amounts.map((amount) => {
    const [path, args] =
      amount % 2
        ? ['/v1/tools/debit', { account: 'a', amount }]
        : ['/proxy/bank/accounts/a/debits', { amount }]
    const connection = amount === 4 ? 'close' : 'keep-alive'
    const head = `POST ${path} HTTP/1.1\r\nhost: gateway\r\nconnection: ${connection}\r\n`
    return `${head}authorization: Bearer ${keyOf('alice')}\r\ncontent-type: application/json\r\n${FRAMINGS[framing](JSON.stringify(args))}`
  })
  const all = requests.join('')

  it.each([
    ['at once', [all]],
    ['in pieces', all.match(/.{1,37}/gs)],
  ])('are answered whole and in order when they are sent %s', async (_, pieces) => {
    const bank = await startUpstream()
    bank.answerWith(({ body }, response) => {
      // The first answer is the last to be ready, and one has no body.
      setTimeout(
        () => response.writeHead(body.amount === 2 ? 204 : 200).end(`<${body.amount}>`),
        80 / body.amount,
      )
      return 'hang'
    })
    const gateway = await startTestGateway({ config: bankConfig(bank.url) })
    const socket = connect({ port: Number(new URL(gateway.url).port), host: '127.0.0.1', noDelay: true })

    for (const piece of pieces) {
      socket.write(piece)
      await sleep(2)
    }

    const answers = (await text(socket)).match(/HTTP\/1\.1 \d+|<\d>/g)
    expect(answers.join(' ').replaceAll('HTTP/1.1 ', '')).toBe('200 <1> 204 200 <3> 200 <4>')
    expect(bank.arrivals.map(({ body }) => body.amount).sort()).toEqual(amounts)
  })
})
