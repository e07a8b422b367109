// The operators' port. Every route under /v1 authenticates before it reads anything else.

import type { Core, Publication } from '../gate/api.ts'
import { type App, createApp, type RequestContext } from '../http/app.ts'
import { credentialOf } from '../http/credential.ts'
import { jsonResponse } from '../http/json-response.ts'
import { problem } from '../http/problem.ts'
import type { Operator } from '../model/principal.ts'
import { Refused } from '../model/refusal.ts'
import type { Totals } from '../reports/totals.ts'
import type { Log } from '../telemetry/log.ts'
import { serveConsole } from './console-files.ts'
import { type AddRoute, granted, refuse } from './request.ts'
import { addAgentRoutes } from './routes/agents.ts'
import { addCallRoutes } from './routes/calls.ts'
import { addControlRoutes } from './routes/controls.ts'
import { addCorrectionRoutes } from './routes/corrections.ts'
import { addFactRoutes } from './routes/facts.ts'
import { addGatewayRoutes } from './routes/gateway.ts'
import { addJournalRoutes } from './routes/journal.ts'
import { addMeterRoutes } from './routes/meters.ts'
import { addReportRoutes } from './routes/reports.ts'
import { ConsoleSessions } from './sso/sessions.ts'

interface AdminOptions {
  /** Reads the files again and publishes them. Rejects as `Core.publish` does. */
  reload(by: Operator): Promise<Publication>
  /** In Prometheus's text format. */
  metrics(): Promise<string>
  /** Why this gateway should get no traffic, if it should not. */
  ready(): string | undefined
  /** Fires when the gateway begins to shut down, and ends the event streams. */
  readonly closing: AbortSignal
  readonly totals: Totals
  readonly log: Log
}

/** These routes leave out what an operator with `sees: approvals` may not see. All others refuse one. */
const FOR_APPROVERS = new Set([
  'GET /v1/me',
  'GET /v1/status',
  'GET /v1/calls',
  'GET /v1/calls/:id',
  'GET /v1/calls/:id/explanation',
  'POST /v1/calls/:id/approve',
  'POST /v1/calls/:id/reject',
  'GET /v1/journal',
  'GET /v1/events',
  'POST /v1/sign-out',
])

export function createAdminApp(core: Core, options: AdminOptions): App {
  const app = createApp(options.log, 'operator')
  const sessions = new ConsoleSessions(core, options.log)
  async function letIn(c: RequestContext, route: string): Promise<Operator> {
    const secret = credentialOf(c.env.incoming.headers)
    const signedIn = secret === undefined ? await sessions.operatorOf(c) : undefined
    const operator = granted(signedIn ?? (await core.operatorGate.authenticate(secret)))
    if (operator.sees === 'approvals' && !FOR_APPROVERS.has(route))
      refuse('denied', 'You see only the calls that your roles vote on.')
    return operator
  }
  const route: AddRoute = (method, path, handle) => {
    app.on(method, path, async (c) => {
      try {
        const authenticate = (): Promise<Operator> => letIn(c, `${method} ${path}`)
        c.set('authenticateOperator', authenticate)
        const answer = await handle(c, await authenticate())
        return answer instanceof Response ? answer : jsonResponse(answer)
      } catch (error) {
        if (error instanceof Refused) return problem(error.refusal)
        throw error
      }
    })
  }

  app.get('/healthz', () => jsonResponse({ status: 'ok' }))
  app.get('/readyz', () => {
    const reason = options.ready()
    return reason === undefined
      ? jsonResponse({ status: 'ready' })
      : jsonResponse({ status: 'unready', reason }, 503)
  })
  app.get('/metrics', async (c) =>
    c.body(await options.metrics(), 200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }),
  )
  serveConsole(app)
  sessions.addRoutes(app)

  route('POST', '/v1/sign-out', (c, operator) => sessions.end(c, operator))
  addGatewayRoutes(route, core, options.reload)
  addMeterRoutes(route, core, options.totals)
  addCorrectionRoutes(route, core, options.totals)
  addReportRoutes(route, core, options.totals)
  addCallRoutes(route, core, options.totals)
  addAgentRoutes(route, core)
  addControlRoutes(route, core)
  addFactRoutes(route, core)
  addJournalRoutes(route, core, options.closing, options.log)
  return app
}
