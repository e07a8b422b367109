// The configuration of a measured gateway: identity, validation and the journal are all on.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { agents, DEFAULT_AGENTS, HOT_LIMIT, keyOf, rulesFor } from '../workload.ts'
import { freshNamespace } from './contender.ts'
import { KEY_PREFIX } from './rig.ts'

export const OPERATOR_KEY = keyOf(KEY_PREFIX, 'operator')

/** How a gateway differs from the plain one, which has one tool, `debit`, on one hot budget. */
export interface Project {
  readonly agents?: number
  /** Meters that each debit charges beside `team_spend`. */
  readonly meters?: Readonly<Record<string, object>>
  readonly tools?: Readonly<Record<string, object>>
  readonly rules?: string
  readonly retention?: { readonly calls?: string; readonly journal?: number }
  readonly limits?: Readonly<Record<string, number>>
}

export function debitTool(meters: readonly string[] = []): object {
  return {
    upstream: 'bank',
    route: 'POST /accounts/{account}/debits',
    input: {
      type: 'object',
      required: ['account', 'amount', ...(meters.length > 0 ? ['customer'] : [])],
      properties: {
        account: { type: 'string' },
        amount: { type: 'integer', minimum: 1 },
        customer: { type: 'string' },
      },
    },
    charges: Object.fromEntries(['team_spend', ...meters].map((meter) => [meter, 'args.amount'])),
  }
}

/** Returns the path of its holdgate.yaml. */
export function writeProject(folder: string, project: Project, store: string, bankUrl: string): string {
  const config = {
    listen: '127.0.0.1:0',
    admin_listen: '127.0.0.1:0',
    store,
    namespace: freshNamespace(),
    policies: ['rules.cedar'],
    upstreams: { bank: { url: bankUrl } },
    meters: { team_spend: { per: ['principal.team'], window: 'day', limit: HOT_LIMIT }, ...project.meters },
    approvals: { finance: { quorum: 1 } },
    tools: project.tools ?? { debit: debitTool(Object.keys(project.meters ?? {})) },
    agents: Object.fromEntries(
      agents(project.agents ?? DEFAULT_AGENTS).map(({ id, team, trust }) => [
        id,
        { key: keyOf(KEY_PREFIX, id), trust, attributes: { team } },
      ]),
    ),
    operators: { operator: { key: OPERATOR_KEY, roles: ['admin', 'finance'] } },
    retention: project.retention,
    limits: project.limits,
  }
  const file = join(folder, 'holdgate.yaml')
  writeFileSync(join(folder, 'rules.cedar'), project.rules ?? rulesFor('debit'))
  writeFileSync(file, stringify(config, { aliasDuplicateObjects: false }))
  return file
}
