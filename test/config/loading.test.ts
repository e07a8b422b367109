import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { configJsonSchema } from '../../gateway/config/json-schema.ts'
import { loadAdminAddress, loadConfig } from '../../gateway/config/load.ts'
import { sha256 } from '../../gateway/model/digest.ts'
import { tempFolder } from '../support/after-test.ts'
import { root } from '../support/build.ts'
import { ENV, EXAMPLE, load, RULES, refusalOf } from './fixture.ts'

const EVERYTHING = readFileSync(new URL('everything.yaml', import.meta.url), 'utf8')
const SECRETS = { ...ENV, HOOK_SECRET: `whsec_${btoa('a'.repeat(24))}`, REDIS_URL: 'rediss://u:p@cache' }

describe('values', () => {
  it('fills in the defaults', () => {
    const config = load(EXAMPLE)
    expect(config).toMatchObject({
      listen: { host: '127.0.0.1', port: 8080 },
      adminListen: { host: '127.0.0.1', port: 8081 },
      store: { kind: 'embedded', folder: join(config.folder, '.holdgate') },
      limits: {
        bodyBytes: 2 ** 20,
        responseBytes: 2 ** 24,
        depth: 32,
        pendingPerAgent: 100,
        denialsPerSecond: 1000,
      },
      retention: { callsMs: 86_400_000, reportsMs: 400 * 86_400_000, journalEntries: 1_000_000 },
      upstreams: {
        bank: { timeoutMs: 30_000, concurrency: 256, headers: { authorization: `Bearer ${ENV.BANK_TOKEN}` } },
      },
    })
    expect([...config.files.keys()]).toEqual([
      join(config.folder, 'holdgate.yaml'),
      join(config.folder, 'payments.cedar'),
    ])
    expect(config.bundle.agents.alice).toEqual({
      id: 'alice',
      tenant: 'default',
      trust: 1,
      groups: [],
      scopes: [],
      attributes: { team: 'research' },
      keySha256: sha256(ENV.ALICE_KEY),
    })
  })

  it('reads every section', () => {
    const { bundle, folder, ...config } = load(EVERYTHING, { 'ca.pem': 'PEM' }, { env: SECRETS })
    expect(config).toMatchObject({
      listen: { host: '::1', port: 0 },
      adminListen: { host: '0.0.0.0', port: 9001 },
      publicUrl: 'https://gate.example.com',
      allowedOrigins: ['https://app.example.com'],
      store: {
        sentinel: { nodes: [{ host: 's1', port: 26379 }], password: '007' },
        tls: { ca: 'PEM' },
        waitReplicas: 1,
      },
      upstreams: {
        shop: { forwardHeaders: ['x-request-id'], listen: { port: 9002 }, headers: { 'x-version': '1.10' } },
        files: { kind: 'mcp', mcp: { command: 'node', args: ['server.js', '8'], cwd: folder } },
      },
      webhooks: [{ events: ['call.pending'], secret: SECRETS.HOOK_SECRET }],
      limits: { bodyBytes: 65_536, responseBytes: 2_000_000 },
      retention: { archive: join(folder, 'archive') },
    })
    expect(bundle).toMatchObject({
      mode: 'shadow',
      meters: {
        spend: {
          window: { kind: 'calendar', unit: 'month', timezone: 'Europe/Berlin' },
          limit: 10_000,
          alerts: [0.5, 0.8],
        },
        rate: { window: { kind: 'rolling', ms: 60_000 }, counts: 'attempts' },
        vendors: { distinct: true },
      },
      facts: { price: { type: 'integer', ttlMs: 3_600_000 } },
      approvals: { finance: { quorum: 2, expiresMs: 2_592_000_000, hold: false } },
      tools: {
        order: {
          encoding: 'form',
          refusals: [402, '5xx'],
          charges: { rate: { amount: '1' }, spend: { settle: 'result.total' } },
          reconcile: {
            kind: 'probe',
            route: { method: 'GET', path: '/orders/{call}' },
            absentAfterMs: 600_000,
          },
          records: { price: { key: ['result.vendor'], value: 'result.price' } },
          safe: false,
        },
        status: { safe: true, input: { type: 'object' } },
        read: { mcpName: 'read', reconcile: { kind: 'resend', withinMs: 43_200_000 } },
      },
      agents: { 'a}{b': { user: '0042', attributes: { allowance: 5, vip: true, regions: ['eu'] } } },
      issuers: [{ claims: { id: 'sub', tenant: 'org', attributes: { team: 'dept' } } }],
    })
  })

  it('makes the same bundle in any folder, with no secret in it', () => {
    const published = JSON.stringify(load(EXAMPLE).bundle)
    expect(JSON.stringify(load(EXAMPLE).bundle)).toBe(published)
    for (const secret of Object.values(ENV)) expect(published).not.toContain(secret)
  })

  it("implies an approval from an operator's role only when none is declared", () => {
    expect(load(EXAMPLE).bundle.approvals).toEqual({
      finance: { quorum: 1, expiresMs: 3_600_000, hold: true },
    })
    expect(load(`${EXAMPLE}approvals: { finnace: { quorum: 2 } }`).bundle.approvals).not.toHaveProperty(
      'finance',
    )
  })

  it('follows anchors and merge keys', () => {
    const { meters } = load(
      'meters:\n  a: &day { window: day, limit: 1 }\n  b: { limit: 2, <<: *day }',
    ).bundle
    expect(meters.b).toEqual({ ...meters.a, limit: 2 })
  })

  const crlf = (text: string) => text.replaceAll('\n', '\r\n')
  it.each<[string, (text: string) => string | Buffer]>([
    ['a BOM and CRLF', (text) => `\ufeff${crlf(text)}`],
    ['UTF-16 LE', (text) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le')],
    ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ])('reads files with %s as the clean ones', (_, save) => {
    expect(load(save(EXAMPLE), { 'payments.cedar': save(RULES) }).bundle).toEqual(load(EXAMPLE).bundle)
  })

  it.each([
    ['a no-break space after a colon', EXAMPLE.replace('policies: ', 'policies:\u00a0'), 1, 'no-break space'],
    ['one in a nested key', EXAMPLE.replace('upstream: ', 'upstream:\u00a0'), 14, 'no-break space'],
    ['one inside braces', EXAMPLE.replace('window: ', 'window:\u00a0'), 9, 'no-break space'],
    ['them as indentation', EXAMPLE.replace('  alice', '\u00a0\u00a0alice'), 25, 'no-break space'],
    ['a code fence', `\`\`\`yaml\n${EXAMPLE}\`\`\`\n`, 1, 'code fence'],
    ['only the closing fence', `${EXAMPLE}\`\`\`\n`, 29, 'code fence'],
  ])('names the cause in YAML pasted with %s', (_, text, line, cause) => {
    expect(refusalOf(text).diagnostics[0]).toMatchObject({ line, message: expect.stringContaining(cause) })
  })

  it('keeps a no-break space or a fence that is part of a text', () => {
    expect(load(EXAMPLE.replace('Débit ', 'Note:\u00a0')).bundle.tools.debit?.description).toContain('\u00a0')
    const text = EXAMPLE.replace(
      'Débit an account.',
      '|\n      Note:\u00a0this\n      ```\n      x\n      ```',
    )
    expect(load(text).bundle.tools.debit?.description).toContain('Note:\u00a0this\n```')
  })

  it('refuses another encoding', () => {
    expect(refusalOf(Buffer.from(EXAMPLE.replace('é', 'e'), 'utf16le')).message).toContain('save it as UTF-8')
    expect(refusalOf(Buffer.from(EXAMPLE, 'latin1')).message).toContain('save it as UTF-8')
  })
})

describe('the environment', () => {
  const limitWith = (env: Record<string, string>) =>
    load('meters: { m: { window: day, limit: "${LIMIT:-7}" } }', {}, { env }).bundle.meters.m?.limit

  it('gives numbers, and defaults for what is unset or empty', () => {
    expect([limitWith({ LIMIT: '9\n' }), limitWith({}), limitWith({ LIMIT: '' })]).toEqual([9, 7, 7])
  })

  it('takes a value as text, never as YAML or as another reference', () => {
    const env = { ...ENV, BANK_TOKEN: '", x: ${ALICE_KEY} $&' }
    expect(load(EXAMPLE, {}, { env }).upstreams.bank?.headers).toEqual({
      authorization: `Bearer ${env.BANK_TOKEN}`,
    })
  })

  it('never reaches into what agents read', () => {
    const { bundle } = load(EXAMPLE.replace('Débit an account.', 'Use ${BANK_TOKEN} or $${HOME}.'))
    expect(bundle.tools.debit?.description).toBe('Use ${BANK_TOKEN} or ${HOME}.')
  })

  it('names each variable that is unset, once', () => {
    expect(refusalOf(EXAMPLE, {}, { env: {} }).diagnostics.map(({ line }) => line)).toEqual([6, 25, 28])
  })

  it('stands in for secrets, but not for a limit', () => {
    const unset = new Set()
    load(EVERYTHING, {}, { env: {}, withoutSecrets: true, onUnset: (name) => unset.add(name) })
    expect(unset).toEqual(new Set(Object.keys(SECRETS)))
    const limit = 'meters: { m: { window: day, limit: "${LIMIT}" } }'
    expect(refusalOf(limit, {}, { withoutSecrets: true }).message).toContain('LIMIT is not set')
  })

  it('stands in for what sign-in, Slack and OAuth need', () => {
    const yaml = `
secret: \${SECRET}
admin_url: \${ADMIN_URL}
upstreams:
  bank:
    url: \${BANK_URL}
    oauth: { token_url: "\${TOKEN_URL}", client_id: "\${CLIENT}", client_secret: "\${CLIENT_SECRET}" }
operators:
  ann@example.com: { slack_id: "\${ANN}", roles: [finance] }
  ben@example.com: { slack_id: "\${BEN}", roles: [finance] }
sso: { issuer: "\${ISSUER}", client_id: "\${CONSOLE}", session: "\${SESSION}", roles: { admin: platform } }
slack: { bot_token: "\${BOT}", app_token: "\${APP}", api_url: "\${API}", channels: { finance: "\${CHANNEL}" } }`
    const unset = []
    load(yaml, {}, { env: {}, withoutSecrets: true, onUnset: (name) => unset.push(name) })
    expect(unset).toEqual(yaml.match(/(?<=\$\{)\w+/g))
  })
})

describe('more files', () => {
  it('merges what is included, each path relative to its own file', () => {
    const { bundle } = load(`${EXAMPLE}include: [teams]`, {
      'teams/a.yaml': 'policies: rules\ninclude: [../holdgate.yaml, b.yml]\nmeters: { a: { window: day } }',
      'teams/b.yml': 'meters: { b: { window: day } }\ntools:',
      'teams/rules/2.cedar': '',
      'teams/rules/1.CEDAR': '',
      'teams/rules/.#1.cedar': '',
      'teams/rules/notes.txt': '',
    })
    expect(Object.keys(bundle.meters)).toEqual(['team_spend', 'a', 'b'])
    expect(bundle.policies.map(({ file }) => file)).toEqual([
      'payments.cedar',
      'teams/rules/1.CEDAR',
      'teams/rules/2.cedar',
    ])
  })

  it('finds both kinds of file in one folder, and survives a circle of links', () => {
    const folder = tempFolder({ 'holdgate.yaml': 'include: [.]\npolicies: [.]', 'a.cedar': '' })
    symlinkSync(folder, join(folder, 'again'))
    expect(loadConfig(join(folder, 'holdgate.yaml')).bundle.policies).toEqual([{ file: 'a.cedar', text: '' }])
  })

  it('reports a clash with both places', () => {
    const { message } = refusalOf(`${EXAMPLE}include: more.yaml`, {
      'more.yaml': '\nmeters:\n  team_spend: { window: day }',
    })
    expect(message).toContain('more.yaml:3: meters.team_spend is already defined at holdgate.yaml:9.')
  })

  it("locates a later stage's diagnostic in the included file", () => {
    const { locate } = load(`${EXAMPLE}include: more.yaml`, { 'more.yaml': 'meters:\n  m:\n    window: day' })
    expect(locate({ message: '', path: ['meters', 'm', 'window'] })).toMatchObject({
      file: 'more.yaml',
      line: 3,
      column: 13,
    })
  })

  it("finds the operators' port in a configuration that is otherwise broken", () => {
    const folder = tempFolder({
      'a.yaml': 'admin_listen: 9\nmeters: 5\nstore: ${UNSET_HERE}\ninclude: gone',
      'b.yaml': 'a: [',
    })
    expect(loadAdminAddress(join(folder, 'a.yaml'))).toEqual({ host: '127.0.0.1', port: 9 })
    expect(() => loadAdminAddress(join(folder, 'b.yaml'))).toThrow('not valid YAML')
  })
})

describe('the JSON Schema for editors', () => {
  const shipped = JSON.parse(readFileSync(join(root, 'holdgate.schema.json'), 'utf8'))

  it('is current (npm run schema)', () => expect(shipped).toEqual(configJsonSchema()))

  it('accepts good files and flags a misspelt key', () => {
    const validate = new Ajv({ strict: false }).compile(shipped)
    const verdicts = [EXAMPLE, EVERYTHING, EXAMPLE.replace('limit:', 'limt:')].map((yaml) =>
      validate(parse(yaml)),
    )
    expect(verdicts).toEqual([true, true, false])
  })

  it('has every key in the manual', () => {
    const manual = readFileSync(join(root, 'docs/reference/configuration.md'), 'utf8')
    const keys = new Set<string>()
    JSON.stringify(shipped, (key, value) => {
      if (key === 'properties') for (const name of Object.keys(value)) keys.add(name)
      return value
    })
    expect([...keys].filter((key) => !new RegExp(`[\`.]${key}[\`.]`).test(manual))).toEqual([])
  })
})
