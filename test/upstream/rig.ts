// An HTTP upstream as the gate uses it, in front of a real server that records what arrives.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { parseArgs } from '../../gateway/arguments/json.ts'
import { Refusal } from '../../gateway/model/refusal.ts'
import { HttpUpstream } from '../../gateway/upstream/http/http-upstream.ts'

export const TRACEPARENT = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'

function routeOf(written) {
  const [method, ...path] = written.split(' ')
  return { method, path: path.join(' ') }
}

export async function startRig(answer = (response) => response.end('{}'), settings = {}) {
  const { scheme = 'http', base = '', responseBytes = 1 << 24, ...config } = settings
  const arrived = []
  const server = createServer(async (request, response) => {
    const { method, url, headers, socket } = request
    arrived.push({ line: `${method} ${url}`, headers, socket, body: await text(request) })
    answer(response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `${scheme}://127.0.0.1:${server.address().port}${base}`
  const upstream = new HttpUpstream(
    { name: 'bank', url, headers: {}, forwardHeaders: [], timeoutMs: 20_000, concurrency: 8, ...config },
    { responseBytes },
  )
  onTestFinished(() => {
    server.close().closeAllConnections()
    return upstream.close()
  })

  function call({ route = 'POST /debits', args = '{}', probe, forwarded, tool, ...options } = {}) {
    const effect = {
      callId: 'call_1',
      tool: { name: 'debit', route: routeOf(route), encoding: 'json', query: [], ...tool },
      args: parseArgs(args, 32),
      principal: { id: 'alice', tenant: 'acme', attributes: {} },
      forwarded,
    }
    const send = probe ? upstream.prepareProbe(effect, routeOf(probe)) : upstream.prepare(effect)
    if (send instanceof Refusal) return send
    return send({ traceparent: TRACEPARENT, mayStart: () => true, stream: false, ...options })
  }

  return { server, upstream, arrived, call }
}
