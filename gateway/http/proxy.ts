// An upstream's own API. A request is matched to a tool and read into arguments, and it stays beside them.

import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Core } from '../gate/api.ts'
import { Refusal } from '../model/refusal.ts'
import { endOfTurn } from '../state/runtime.ts'
import type { Log } from '../telemetry/log.ts'
import { type App, createApp, noRoute } from './app.ts'
import { bodyLimitOf, readContent } from './body.ts'
import { callRequest } from './call-request.ts'
import { credentialInQuery, credentialOf, withoutCredential } from './credential.ts'
import { problem } from './problem.ts'
import { proxiedArgs } from './proxy-args.ts'
import { hasLinks, originOf, withLinksBack } from './proxy-links.ts'
import { hasGetRoute, routeRequest, targetOf } from './proxy-route.ts'
import { refusePending, respond } from './reply.ts'

/** Without `upstream`, the path names it: `/proxy/{upstream}/…`. */
export async function proxyCall(
  core: Core,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  upstream?: string,
): Promise<Response> {
  await endOfTurn()
  const [path, sentQuery] = targetOf(incoming)
  const secret = credentialOf(incoming.headers) ?? credentialInQuery(sentQuery)
  const known = core.gate.authenticate(secret)
  const caller = known instanceof Promise ? await known : known
  if (caller instanceof Refusal) return problem(caller)
  const query = withoutCredential(sentQuery, secret as string)

  const fromUpstream = upstream === undefined ? path.replace(/^\/[^/]*\/?/, '') : upstream + path
  const routing = routeRequest(core.bundle(), incoming, fromUpstream, query)
  if (routing.kind === 'unmatched') return noRoute(routing.message, routing.allowed)
  if (routing.kind === 'refused') return problem(routing.refusal)
  const { tool, values, isPathPlain } = routing

  const { limits, publicUrl, upstreams } = core.settings()
  const limit = bodyLimitOf(limits, tool.upstream)
  const share = core.gate.share(caller, outgoing)
  const content = await readContent(incoming, limit, share, tool.encoding)
  if (content instanceof Refusal) return problem(content)
  const sent = {
    target: query === '' ? routing.path : `${routing.path}?${query}`,
    values,
    isPathPlain,
    contentType: incoming.headers['content-type'],
    body:
      tool.encoding === 'form' ? withoutCredential(content.body as string, secret as string) : content.body,
    bytes: content.bytes,
  }
  const request = callRequest(caller, tool.name, proxiedArgs(tool, sent, limits.depth), incoming, share)
  if (request instanceof Refusal) return problem(request)
  const reply = await core.gate.call(request)
  const upstreamUrl = upstreams.get(tool.upstream)?.url
  if (!hasLinks(reply) || upstreamUrl === undefined) return respond(reply, outgoing, refusePending, core)
  const gatewayUrl =
    publicUrl === undefined ? originOf(incoming) : new URL(publicUrl).href.replace(/\/+$/, '')
  const passage = {
    upstreamUrl,
    target: sent.target,
    proxyUrl: upstream === undefined ? `${gatewayUrl}/proxy/${tool.upstream}` : originOf(incoming),
    isServed: (linked: string) => hasGetRoute(core.bundle(), tool.upstream + linked),
  }
  return respond(withLinksBack(reply, passage), outgoing, refusePending, core)
}

/** For an upstream's own `listen`, where its routes start at the root. */
export function createProxyApp(core: Core, upstream: string, log: Log): App {
  return createApp(log).all('*', ({ env }) => proxyCall(core, env.incoming, env.outgoing, upstream))
}
