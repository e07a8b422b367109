// The agents' port. Every route authenticates before it reads a body.

import type { IncomingMessage, ServerResponse } from 'node:http'
import { parseArgs } from '../arguments/json.ts'
import { invalid } from '../arguments/values.ts'
import type { CallersWord, Core } from '../gate/api.ts'
import type { Share } from '../gate/in-flight.ts'
import type { Call } from '../model/call.ts'
import type { JsonValue } from '../model/json.ts'
import type { Caller } from '../model/principal.ts'
import { Refusal } from '../model/refusal.ts'
import { endOfTurn } from '../state/runtime.ts'
import type { Log } from '../telemetry/log.ts'
import { type App, createApp, type RequestContext } from './app.ts'
import { bodyLimitOf, jsonBodyReader, readText } from './body.ts'
import { callJson, isoTime } from './call-json.ts'
import { callRequest } from './call-request.ts'
import { credentialOf } from './credential.ts'
import { jsonResponse } from './json-response.ts'
import { type HeaderMap, markCall, problem } from './problem.ts'
import { proxyCall } from './proxy.ts'
import { isPlainPath } from './proxy-route.ts'
import { acceptPending, respond } from './reply.ts'
import { readTokenRequest } from './token-request.ts'
import { waitOf } from './wait.ts'

type AgentHandler = (c: RequestContext, caller: Caller, share: Share) => Promise<Response | Refusal>

const TOOL_PATH = /^\/v1\/tools\/([^/]+)$/

const readFactReport = jsonBodyReader<{ key?: JsonValue[]; value: JsonValue }>({
  required: ['value'],
  properties: { key: { type: 'array' }, value: {} },
})

const readSettlement = jsonBodyReader<CallersWord>({
  required: ['outcome'],
  properties: { outcome: { enum: ['committed', 'failed', 'unknown'] }, result: {} },
})

function param(c: RequestContext, name: string): string {
  return c.req.param(name) ?? ''
}

function callResponse(call: Call | Refusal): Response | Refusal {
  if (call instanceof Refusal) return call
  const headers: HeaderMap = {}
  markCall(headers, call, false)
  return jsonResponse(callJson(call), 200, headers)
}

function listResponse(items: readonly object[] | Refusal): Response | Refusal {
  return items instanceof Refusal ? items : jsonResponse({ items, next: null })
}

/** The hot path, so it has no wrapper. */
async function callTool(
  core: Core,
  tool: string,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<Response> {
  await endOfTurn()
  const known = core.gate.authenticate(credentialOf(incoming.headers))
  const caller = known instanceof Promise ? await known : known
  if (caller instanceof Refusal) return problem(caller)
  // To drop `?dry_run=true` silently would make the call for real.
  if (/\?./.test(incoming.url ?? ''))
    return problem(invalid('Give the arguments in the body, not in a query.'))
  const { limits } = core.settings()
  const share = core.gate.share(caller, outgoing)
  const text = await readText(incoming, bodyLimitOf(limits, core.bundle().tool(tool)?.spec.upstream), share)
  if (text instanceof Refusal) return problem(text)
  const request = callRequest(caller, tool, parseArgs(text, limits.depth), incoming, share)
  if (request instanceof Refusal) return problem(request)
  return respond(await core.gate.call(request), outgoing, acceptPending, core)
}

export function createAgentsApp(core: Core, log: Log): App {
  const { gate } = core
  const app = createApp(log)
  const route = (method: string, path: string, handle: AgentHandler): void => {
    app.on(method, path, async (c) => {
      const caller = await gate.authenticate(credentialOf(c.env.incoming.headers))
      const outcome =
        caller instanceof Refusal ? caller : await handle(c, caller, gate.share(caller, c.env.outgoing))
      return outcome instanceof Refusal ? problem(outcome) : outcome
    })
  }

  app.post('/v1/tools/:tool', (c) => callTool(core, param(c, 'tool'), c.env.incoming, c.env.outgoing))
  app.all('/proxy/*', ({ env }) => proxyCall(core, env.incoming, env.outgoing))
  app.shortcut = (incoming, outgoing) => {
    const { method, url = '' } = incoming
    if (method !== 'POST' || !isPlainPath(url)) return undefined
    if (url.startsWith('/proxy/')) return proxyCall(core, incoming, outgoing)
    const tool = TOOL_PATH.exec(url)?.[1]
    return tool === undefined ? undefined : callTool(core, tool, incoming, outgoing)
  }

  route('GET', '/v1/tools', async (_, caller) => {
    const tools = await gate.tools(caller)
    if (tools instanceof Refusal) return tools
    return listResponse(
      tools.map(({ name, description, input, tags, performed }) => ({
        name,
        description,
        input,
        tags,
        performed_by: performed && 'caller',
      })),
    )
  })

  route('GET', '/v1/meters', async (_, caller) => listResponse(await gate.meters(caller)))

  route('GET', '/v1/calls/:id', async (c, caller, share) => {
    const wait = waitOf(c)
    return wait instanceof Refusal
      ? wait
      : callResponse(await gate.getCall(caller, param(c, 'id'), wait, share))
  })

  route('DELETE', '/v1/calls/:id', async (c, caller) =>
    callResponse(await gate.cancel(caller, param(c, 'id'))),
  )

  route('POST', '/v1/calls/:id/release', async (c, caller) =>
    respond(await gate.release(caller, param(c, 'id')), c.env.outgoing, acceptPending, core),
  )

  route('POST', '/v1/calls/:id/settle', async (c, caller, share) => {
    const settlement = await readSettlement(c.env.incoming, core.settings().limits, share)
    if (settlement instanceof Refusal) return settlement
    return callResponse(await gate.settle(caller, param(c, 'id'), settlement))
  })

  route('PUT', '/v1/facts/:name', async (c, caller, share) => {
    const report = await readFactReport(c.env.incoming, core.settings().limits, share)
    if (report instanceof Refusal) return report
    const { key = [], value } = report
    const fact = await gate.reportFact(caller, { name: param(c, 'name'), key, value })
    return fact instanceof Refusal ? fact : jsonResponse(fact)
  })

  route('POST', '/v1/tokens', async (c, caller, share) => {
    const request = await readTokenRequest(c.env.incoming, core.settings().limits, share)
    const minted = request instanceof Refusal ? request : await gate.mintToken(caller, request)
    if (minted instanceof Refusal) return minted
    return jsonResponse({ token: minted.token, id: minted.id, expires_at: isoTime(minted.expiresAt) }, 201)
  })

  route('DELETE', '/v1/tokens/:id', async (c, caller) => {
    return (await gate.revokeToken(caller, param(c, 'id'))) ?? new Response(null, { status: 204 })
  })

  return app
}
