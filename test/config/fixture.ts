import { join } from 'node:path'
import { type LoadOptions, loadConfig } from '../../gateway/config/load.ts'
import { ConfigError } from '../../gateway/model/diagnostic.ts'
import { tempFolder } from '../support/after-test.ts'

export const EXAMPLE = `policies: [payments.cedar]

upstreams:
  bank:
    url: http://127.0.0.1:9000
    headers: { Authorization: "Bearer \${BANK_TOKEN}" }

meters:
  team_spend: { per: [principal.team], window: day, limit: 50 }

tools:
  debit:
    description: Débit an account.
    upstream: bank
    route: POST /accounts/{account}/debits
    input:
      type: object
      required: [account, amount]
      properties:
        account: { type: string }
        amount: { type: integer, minimum: 1 }
    charges: { team_spend: args.amount }

agents:
  alice: { key: "\${ALICE_KEY}", attributes: { team: research } }

operators:
  olga: { key: "\${OLGA_KEY}", roles: [admin, finance] }
`

export const RULES = `@id("agents-may-debit")
permit (principal, action == Action::"debit", resource);

@id("large-debit")
@approval("finance")
forbid (principal, action == Action::"debit", resource)
when { context.args.amount > 20 };
`

export const ENV = {
  BANK_TOKEN: 'bank-secret-0123456789',
  ALICE_KEY: 'alice-secret-0123456789',
  OLGA_KEY: 'olga-secret-0123456789',
}

type Files = Record<string, string | Uint8Array>

export function load(yaml: Files[string], files: Files = {}, options: LoadOptions = {}) {
  const folder = tempFolder({ 'holdgate.yaml': yaml, 'payments.cedar': RULES, ...files })
  return { folder, ...loadConfig(join(folder, 'holdgate.yaml'), { env: ENV, ...options }) }
}

export function refusalOf(...args: Parameters<typeof load>) {
  try {
    load(...args)
  } catch (error) {
    if (error instanceof ConfigError) return error
    throw error
  }
  throw new Error('The configuration was accepted.')
}
