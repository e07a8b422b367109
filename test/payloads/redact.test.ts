import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { verifyLedger } from '../../gateway/audit/verify.ts'
import { compileBundle } from '../../gateway/bundle/bundle.ts'
import { ENV, EXAMPLE, load, RULES, refusalOf } from '../config/fixture.ts'
import { listen } from '../events/listen.ts'
import { startIssuer } from '../identity/issuer.ts'
import { afterTest, tempFolder } from '../support/after-test.ts'
import { PERMIT_ALL, startTestGateway, stores } from '../support/gateway.ts'
import { examplesOf } from '../support/markdown.ts'
import { startRedis } from '../support/redis.ts'
import { startUpstream } from '../support/upstream.ts'
import { MEMO, SECRET, startBank } from './rig.ts'

const MARK = 'MARKED'
const [CARD, EMAIL, TOKEN, SSN] = ['card', 'email', 'token', 'ssn'].map((name) => `${MARK}-${name}`)

function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  )
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')).join('\n')
}

async function redisOnDisk() {
  const redis = await startRedis({ config: { appendonly: 'yes', appendfsync: 'always' } })
  afterTest(() => redis.stop())
  return [redis.url, redis.folder]
}

const LEDGERS = { embedded: async () => new Array(2).fill(tempFolder()), redis: redisOnDisk }

it.each(Object.keys(LEDGERS))(
  'takes a marked value through an approval, a doubt and a resend, and leaves it nowhere (%s)',
  async (name) => {
    const [[store, folder], issuer, collector] = await Promise.all([
      LEDGERS[name](),
      startIssuer(),
      startUpstream(),
    ])
    const { bank, gateway, olga, read, until, cli } = await startBank(
      { open: async () => store },
      {
        child: true,
        env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url },
        tool: { redact: ['args.card', 'args.items[*].email', 'result.ssn'], reconcile: { resend: '1h' } },
        upstream: { headers: { authorization: 'Bearer {principal.tok}' } },
        redact: ['principal.tok'],
        jwt: [
          {
            issuer: issuer.url,
            audience: 'holdgate',
            claims: { id: 'sub', attributes: { team: 'team', tok: 'tok' } },
          },
        ],
        webhooks: [{ url: `${collector.url}/hook`, secret: `whsec_${btoa('a'.repeat(24))}` }],
      },
    )
    const stream = await listen(gateway)
    const zoe = gateway.agent('zoe', await issuer.sign({ sub: 'zoe', team: 'research', tok: TOKEN }))
    const body = JSON.stringify(
      { amount: 20, card: CARD, memo: MEMO, items: [{ qty: 1, email: EMAIL }] },
      null,
      1,
    )
    const send = () => zoe.post('/proxy/bank/accounts/a/debits', body, { 'idempotency-key': 'k' })
    const answer = { id: 7, ssn: SSN, note: `Charged ${CARD} for ${TOKEN}`, sent: { [EMAIL]: true } }
    bank.answerNext('reset', { body: answer, headers: { 'x-card': CARD } })

    const { id } = await send()
    const pending = await read(id)
    const shown = {
      account: 'a',
      amount: 20,
      card: '[redacted]',
      memo: MEMO,
      items: [{ qty: 1, email: '[redacted]' }],
    }
    expect(pending).toMatchObject({ state: 'pending', args: shown, args_redacted: true })
    const approved = await olga.post(`/v1/calls/${id}/approve`)
    expect(approved.body.state).toBe('in_doubt')
    await until(id, 'committed')

    expect(bank.arrivals.map(({ text, headers }) => [text, headers.authorization])).toEqual(
      new Array(2).fill([body, `Bearer ${TOKEN}`]),
    )
    expect(await send()).toMatchObject({ body: answer, headers: { 'x-card': CARD } })
    expect((await zoe.get(`/v1/calls/${id}`)).body.response.body).toEqual(answer)
    expect((await read(id)).response.body).toEqual({
      id: 7,
      ssn: '[redacted]',
      note: '[redacted]',
      sent: '[redacted]',
    })
    await olga.patch('/v1/tools/debit', { frozen: true })
    const fitting = await zoe.call('debit', { account: 'a', amount: 1, card: CARD })
    const misnamed = await zoe.call('debit', { card_number: CARD, items: { email: EMAIL } })
    expect(await read(fitting.id)).toMatchObject({
      state: 'denied',
      args: { amount: 1 },
      args_redacted: true,
    })
    expect(await read(misnamed.id)).toMatchObject({ state: 'denied', args_omitted: true })

    const paths = ['', `/${id}`, `/${id}/explanation`].map((path) => `/v1/calls${path}`)
    const screens = await Promise.all([...paths, '/v1/journal', '/metrics'].map((path) => olga.get(path)))
    await expect.poll(() => stream.events.length).toBe(2)
    await gateway.stop()
    const [exported, verified] = [await cli('audit', 'export'), await cli('audit', 'verify')]
    expect(verified.code).toBe(0)
    const places = {
      ledger: filesIn(folder),
      screens: JSON.stringify([pending, approved, screens]),
      events: JSON.stringify(stream.events),
      'traces and webhooks': collector.arrivals.map(({ text }) => text).join(),
      export: exported.stdout,
    }
    for (const [place, text] of Object.entries(places))
      expect([place, text.includes(id)]).toEqual([place, true])
    const everything = Object.entries({ ...places, log: JSON.stringify(gateway.logs) })
    expect(everything.filter(([, text]) => text.includes(MARK)).map(([place]) => place)).toEqual([])
  },
  90_000,
)

it("gives an MCP server a redacted attribute's true value when its resources are listed", async () => {
  const [issuer, server] = await Promise.all([startIssuer(), startUpstream(() => ({ status: 403 }))])
  const headers = { authorization: 'Bearer {principal.tok}' }
  const gateway = await startTestGateway({
    policy: PERMIT_ALL,
    config: {
      secret: SECRET,
      redact: ['principal.tok'],
      jwt: [{ issuer: issuer.url, audience: 'holdgate', claims: { id: 'sub', attributes: { tok: 'tok' } } }],
      upstreams: { docs: { mcp: { url: server.url, resources: true }, headers } },
    },
  })
  const zoe = gateway.agent('zoe', await issuer.sign({ sub: 'zoe', tok: TOKEN }))

  const accept = 'application/json, text/event-stream'
  await zoe.post('/mcp', { jsonrpc: '2.0', id: 1, method: 'resources/list' }, { accept })

  const sent = new Set(server.arrivals.map((arrival) => arrival.headers.authorization))
  expect([...sent]).toEqual([`Bearer ${TOKEN}`])
})

it('does not quote a redacted value in why an approved call could not be sent', async () => {
  const issuer = await startIssuer()
  const chosenBy = (values) => ({ headers: { 'x-account': { by: 'principal.tok', values } } })
  const attributes = { team: 'team', tok: 'tok' }
  const { bank, gateway, olga } = await startBank(stores[0], {
    upstream: chosenBy({ [TOKEN]: '1' }),
    redact: ['principal.tok'],
    jwt: [{ issuer: issuer.url, audience: 'holdgate', claims: { id: 'sub', attributes } }],
  })
  const zoe = gateway.agent('zoe', await issuer.sign({ sub: 'zoe', team: 'research', tok: TOKEN }))
  const { id } = await zoe.call('debit', { account: 'a', amount: 20 })
  await gateway.reload({ config: { upstreams: { bank: { url: bank.url, ...chosenBy({ other: '2' }) } } } })

  const { text } = await olga.post(`/v1/calls/${id}/approve`)

  expect(text).toContain('has no value for principal.tok [redacted]')
  expect(text).not.toContain(MARK)
})

describe.each(stores)('on $name', (store) => {
  const tool = { redact: ['args.card'] }

  it('tells calls apart by a redacted value, and opens them, while the secret is rotated', async () => {
    const { bank, gateway, olga, debit, until, payloadsOf, stored } = await startBank(store, { tool })
    const [joined, keyed] = [
      await debit({ amount: 20, card: '1' }),
      await debit({ amount: 20, card: '2' }, 'k'),
    ]
    const payloads = await payloadsOf(joined.id)
    const next = 'another secret of more than 32 characters'

    await gateway.reload({ config: { secret: next } })
    expect((await olga.post(`/v1/calls/${joined.id}/approve`)).body.detail).toContain('"secret"')
    expect((await debit({ amount: 20, card: '2' }, 'k')).body.detail).toMatch(
      new RegExp(`${keyed.id}.*"secret"`),
    )
    await gateway.reload({ config: { secret: [next, SECRET] } })
    expect((await debit({ amount: 20, card: '1' })).id).toBe(joined.id)
    expect((await debit({ amount: 20, card: '2' }, 'k')).id).toBe(keyed.id)
    expect((await debit({ amount: 20, card: '3' }, 'k')).body.code).toBe('idempotency_conflict')
    expect((await debit({ amount: 20, card: '3' })).id).not.toBe(joined.id)
    await olga.post(`/v1/calls/${joined.id}/approve`)
    await until(joined.id, 'committed')
    expect(bank.arrivals.map(({ body }) => body.card)).toEqual(['1'])
    expect([payloads.length, await stored(payloads)]).toEqual([1, []])
    expect((await verifyLedger(gateway.core.ledger)).findings).toEqual([])
  })

  it('probes with a redacted argument, and redacts it in what the probe finds', async () => {
    const reconcile = { probe: 'GET /cards/{card}/debits/{call}' }
    const { bank, debit, read, until } = await startBank(store, {
      tool: { ...tool, keep: 'judged', reconcile },
    })
    bank.answerNext('reset', { body: { id: 7, paid_with: CARD } })
    const { id } = await debit({ card: CARD }, 'k')
    await until(id, 'committed')
    expect(bank.arrivals[1].path).toBe(`/cards/${CARD}/debits/${id}`)
    expect((await read(id)).response.body).toEqual({ id: 7, paid_with: '[redacted]' })
  })
})

describe('at load', () => {
  const configWith = (toolKeys, top = `secret: ${SECRET}`) =>
    `${EXAMPLE.replace('    charges:', `    ${toolKeys}\n    charges:`)}${top}\n`
  const JWT =
    'jwt: [{ issuer: "https://id.example.com", audience: gate, claims: { id: sub, attributes: { tok: tok } } }]'

  it.each([
    ['needs a "secret"', configWith('redact: [args.account]', '')],
    ['at least 32 characters', configWith('', 'secret: short')],
    ['does not declare args.acount', configWith('redact: [args.acount]')],
    ['a path such as', configWith('redact: [card]')],
    ['says who is calling', configWith('', `secret: ${SECRET}\nredact: [principal.user]`)],
    ['published to the ledger', configWith('', `secret: ${SECRET}\nredact: [principal.team]`)],
  ])('refuses redaction that %s', (message, yaml) => {
    expect(refusalOf(yaml).message).toContain(message)
  })

  it.each([
    ['a charge', 'redact: [args.amount]', ''],
    ['idempotency', 'redact: [args.account]\n    idempotency: [args.account]', ''],
    ['a record', 'redact: [result.a]\n    records: { seen: result.a.b }', ''],
    [
      'a rule',
      'redact: [args.account]',
      '@id("x") forbid (principal, action, resource) when { context.args.account == "x" };',
    ],
  ])('refuses to redact what %s reads', (_, keys, rule) => {
    const yaml = configWith(keys, `secret: ${SECRET}\nfacts: { seen: { per: [], type: string } }`)
    expect(() => compileBundle(load(yaml, { 'payments.cedar': RULES + rule }).bundle)).toThrow(
      'cannot be redacted',
    )
  })

  it('takes the example of the guide', () => {
    const yaml = examplesOf('docs/guides/payloads.md')('upstreams:')
    const { bundle } = load(yaml, { 'rules.cedar': PERMIT_ALL }, { env: { ...ENV, SEALING_SECRET: SECRET } })
    expect(compileBundle(bundle).tool('summarize').uses).toContainEqual(['size', 'args', 'text'])
  })

  it('warns of a path for every tool that no tool declares', () => {
    const warnings = []
    const yaml = configWith('', `secret: ${SECRET}\nredact: [args.acount, args.account]`)

    load(yaml, {}, { onWarning: (warning) => warnings.push(warning) })

    expect(warnings).toMatchObject([
      { message: expect.stringContaining('args.acount'), suggestion: expect.stringContaining('account') },
    ])
  })

  it('warns of a claim that fills a credential, unless it is redacted', () => {
    const warningsFor = (top) => {
      const warnings = []
      const yaml = configWith('', `secret: ${SECRET}\n${JWT}\n${top}`).replace(
        /\$\{BANK_TOKEN\}/,
        '{principal.tok}',
      )
      load(yaml, {}, { onWarning: ({ suggestion }) => warnings.push(suggestion) })
      return warnings
    }
    expect(warningsFor('')).toEqual([expect.stringContaining('redact: [principal.tok]')])
    expect(warningsFor('redact: [principal.tok]')).toEqual([])
  })
})
