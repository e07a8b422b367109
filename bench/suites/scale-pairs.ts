// What grows in the scale suite, and how a gateway is brought to each size.

import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { sendAll, variedDebit } from '../rig/client.ts'
import { scrape } from '../rig/contender.ts'
import type { Gateway } from '../rig/gateway.ts'
import { WARM_UP_SECONDS } from '../rig/measure.ts'
import { debitTool, type Project } from '../rig/project.ts'
import { CLI, type Rig } from '../rig/rig.ts'
import { type Traffic, wrk } from '../rig/wrk.ts'
import type { Session } from '../suite.ts'
import { APPROVAL_ABOVE, HOT_LIMIT, rulesFor } from '../workload.ts'

export interface Side {
  readonly project?: (rig: Rig) => Project | Promise<Project>
  readonly traffic?: Traffic
  /** A number, or a function that fills the ledger and says how full it is. */
  readonly size: number | ((gateway: Gateway) => Promise<number>)
}

export interface Pair {
  readonly name: string
  readonly small: Side
  readonly large: Side
  /** The share of the small side's rate that the large side should keep. */
  readonly keeps: number
}

const numbered = <T>(count: number, make: (n: number) => T): T[] =>
  Array.from({ length: count }, (_, n) => make(n))

/** Ten rules a tool, and calls to every tool. */
function withRules(count: number): Side {
  const names = numbered(Math.ceil(count / 10), (n) => `debit_${n}`)
  const extraRule = (tool: string, n: number): string => `
@id("${tool}-closed-${n}")
forbid (principal, action == Action::"${tool}", resource) when { context.args.account == "closed-${n}" };
`
  const rules = names.flatMap((tool) => [rulesFor(tool), ...numbered(6, (n) => extraRule(tool, n))]).join('')
  const tools = Object.fromEntries(names.map((tool) => [tool, debitTool()]))
  return { size: names.length * 10, project: () => ({ tools, rules }), traffic: { tools: names.length } }
}

const withAgents = (agents: number): Side => ({
  size: agents,
  project: () => ({ agents }),
  traffic: { agents },
})

/** Every key exists before the timed runs, which then go round them all. */
function withMeterKeys(customers: number): Side {
  return {
    project: () => ({
      meters: { customer_spend: { per: ['args.customer'], window: 'day', limit: HOT_LIMIT } },
    }),
    traffic: { customers },
    async size(gateway) {
      const statuses = await sendAll(gateway, customers, (n) => variedDebit(n, { customer: `customer-${n}` }))
      return statuses.filter((status) => status === 201).length
    },
  }
}

/** The timed runs store calls too, so a size is what the ledger will hold halfway through them. */
function withStoredCalls(fillSeconds: number, secondsToHalfway: number): Side {
  return {
    async size(gateway) {
      const { answers, seconds } = await wrk(gateway, fillSeconds)
      return answers + (answers / seconds) * secondsToHalfway
    },
  }
}

/** The small side is warmed by as many ordinary calls. */
function withPendingCalls(calls: number, pending: boolean): Side {
  return {
    project: () => ({ limits: { pending_per_agent: calls } }),
    async size(gateway) {
      await sendAll(gateway, calls, (n) => variedDebit(n, pending ? { amount: APPROVAL_ABOVE + 1 + n } : {}))
      return (await scrape(gateway))('holdgate_open_calls{state="pending"}')
    },
  }
}

function openApiWith(operations: number): object {
  const schema = {
    type: 'object',
    required: ['amount'],
    properties: { amount: { type: 'integer', minimum: 1 } },
  }
  const operation = (operationId: string) => ({
    post: {
      operationId,
      parameters: [{ name: 'account', in: 'path', required: true, schema: { type: 'string' } }],
      requestBody: { required: true, content: { 'application/json': { schema } } },
      responses: { 201: { description: 'Done' } },
    },
  })
  const others = numbered(operations - 1, (n) => [`/accounts/{account}/other${n}`, operation(`other_${n}`)])
  const paths = Object.fromEntries([...others, ['/accounts/{account}/debits', operation('debit')]])
  return { openapi: '3.1.0', info: { title: 'Bank', version: '1' }, paths }
}

/** Every imported tool gets a charge and a permit. The load goes to one of them. */
function withImportedOperations(operations: number): Side {
  return {
    size: operations,
    async project(rig) {
      const folder = rig.folder()
      const [description, imported] = [join(folder, 'openapi.json'), join(folder, 'tools.yaml')]
      writeFileSync(description, JSON.stringify(openApiWith(operations)))
      const args = [CLI, 'import', 'openapi', description, '--upstream', 'bank', '--out', imported]
      await rig.start(process.execPath, args).succeeds()
      const { tools } = parse(readFileSync(imported, 'utf8'))
      for (const name of Object.keys(tools)) tools[name].charges = { team_spend: 'args.amount' }
      return { tools, rules: `${rulesFor('debit')}@id("all") permit (principal, action, resource);` }
    },
  }
}

export function pairs({ sized, rounds }: Session, seconds: number): Pair[] {
  const tenfold = (name: string, side: (size: number) => Side, small: number): Pair => ({
    name,
    small: side(sized(small)),
    large: side(10 * sized(small)),
    keeps: 0.85,
  })
  const toHalfway = Math.min(seconds, WARM_UP_SECONDS) + (rounds * seconds) / 2
  return [
    tenfold('Rules', withRules, 100),
    tenfold('Agents', withAgents, 100),
    tenfold('Meter keys', withMeterKeys, 10_000),
    {
      name: 'Stored calls',
      small: withStoredCalls(1, toHalfway),
      large: withStoredCalls(sized(10 + 9 * toHalfway), toHalfway),
      keeps: 0.85,
    },
    {
      name: 'Pending calls',
      small: withPendingCalls(sized(10_000), false),
      large: withPendingCalls(sized(10_000), true),
      keeps: 0.9,
    },
    {
      name: 'Imported operations',
      small: withImportedOperations(10),
      large: withImportedOperations(sized(1000)),
      keeps: 1 / 1.5,
    },
  ]
}
