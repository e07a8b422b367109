// What every port's app has in common: misses and failures are answered as problems.

import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import { quote } from '../arguments/values.ts'
import { refusalFor } from '../gate/refusal-for.ts'
import { Refusal } from '../model/refusal.ts'
import type { Log } from '../telemetry/log.ts'
import { problem } from './problem.ts'

export type NodeEnv = { Bindings: HttpBindings }
export type App = Hono<NodeEnv>
export type RequestContext = Context<NodeEnv>

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']

/** 405 if the path has `allowed` methods, else 404. */
export function noRoute(message: string, allowed: readonly string[]): Response {
  if (allowed.length === 0) return problem(new Refusal('not_found', message))
  const refusal = new Refusal('not_found', `${message} Use ${allowed.join(' or ')}.`)
  return problem(refusal, { status: 405, headers: { allow: allowed.join(', ') } })
}

export function createApp(log: Log): App {
  const app = new Hono<NodeEnv>()
  // Found here and not by catch-all routes, since Hono is fastest when a request matches one handler.
  app.notFound(({ req }) => {
    const serves = (method: string): boolean =>
      app.router.match(method, req.path)[0].some(([[, route]]) => route.method === method)
    return noRoute(`There is no route ${req.method} ${quote(req.path)}.`, METHODS.filter(serves))
  })
  app.onError((error, { req }) => {
    const refusal = refusalFor(error)
    if (refusal.code === 'internal_error') log.error({ err: error, method: req.method }, 'A request failed')
    return problem(refusal)
  })
  return app
}
