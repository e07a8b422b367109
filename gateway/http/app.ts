// What every port's app has in common: misses and failures are answered as problems.

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { type Context, Hono } from 'hono'
import { quote } from '../arguments/values.ts'
import { type Reader, refusalFor } from '../gate/refusal-for.ts'
import { Refusal } from '../model/refusal.ts'
import type { Log } from '../telemetry/log.ts'
import { problem } from './problem.ts'

export type NodeEnv = { Bindings: HttpBindings }
export type App = Hono<NodeEnv> & {
  /** Answers a request for a call before Hono has built anything for it. Undefined for any other. */
  shortcut?(incoming: IncomingMessage, outgoing: ServerResponse): Promise<Response> | undefined
}
export type RequestContext = Context<NodeEnv>

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']

/** 405 if the path has `allowed` methods, else 404. */
export function noRoute(message: string, allowed: readonly string[]): Response {
  if (allowed.length === 0) return problem(new Refusal('not_found', message))
  const refusal = new Refusal('not_found', `${message} Use ${allowed.join(' or ')}.`)
  return problem(refusal, { status: 405, headers: { allow: allowed.join(', ') } })
}

/** What a handler returns once it has written the answer itself. */
export function alreadySent(): Response {
  // Made after a server replaced the global Response, the marker is honoured only once its body was read.
  void RESPONSE_ALREADY_SENT.body
  return RESPONSE_ALREADY_SENT
}

function failure(error: unknown, method: string | undefined, log: Log, reader?: Reader): Response {
  const refusal = refusalFor(error, reader)
  if (refusal.code === 'internal_error') log.error({ err: error, method }, 'A request failed')
  return problem(refusal)
}

export function requestListener(app: App, log: Log): RequestListener {
  const route = getRequestListener((request, env) => {
    const response = app.fetch(request, env)
    if (request.method !== 'HEAD') return response
    // Hono answers HEAD with a copy, which has lost the mark of an answer that was written already.
    return Promise.resolve(response).then((copy) => (env.outgoing.headersSent ? alreadySent() : copy))
  })
  return (incoming, outgoing) => {
    const answering = app.shortcut?.(incoming, outgoing)
    if (answering === undefined) return route(incoming, outgoing)
    const finish = (response: Response): unknown => {
      if (response === RESPONSE_ALREADY_SENT) return undefined
      // Hono would answer a malformed Host with a bare 400, although the call may have had its effect by now.
      incoming.headers.host = 'gateway'
      return getRequestListener(() => response)(incoming, outgoing)
    }
    return answering.then(finish, (error) => finish(failure(error, incoming.method, log)))
  }
}

export function createApp(log: Log, reader: Reader = 'agent'): App {
  const app = new Hono<NodeEnv>()
  // Found here and not by catch-all routes, since Hono is fastest when a request matches one handler.
  app.notFound(({ req }) => {
    const serves = (method: string): boolean =>
      app.router.match(method, req.path)[0].some(([[, route]]) => route.method === method)
    return noRoute(`There is no route ${req.method} ${quote(req.path)}.`, METHODS.filter(serves))
  })
  app.onError((error, { req }) => failure(error, req.method, log, reader))
  return app
}
