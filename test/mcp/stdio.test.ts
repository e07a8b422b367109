// `holdgate mcp`, fed by hand.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { expect, it } from 'vitest'
import { builtCli } from '../support/build.ts'
import { runCli } from '../support/cli.ts'
import { bankConfig, keyOf, startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'
import { connect, summary, toolsCall } from './clients.ts'

const DEBIT = '{"name":"debit","arguments":{"account":"a","amount":1}}'

async function pipe(flags, input, key = keyOf('alice')) {
  const child = spawn(process.execPath, [builtCli(), 'mcp', ...flags], {
    env: { HOLDGATE_KEY: key },
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  child.stdin.end(input)
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')])
  const messages = output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  return { code, messages, replyTo: (wanted) => messages.find(({ id }) => id === wanted) }
}

async function startBank(more = {}) {
  const bank = await startUpstream()
  return { bank, gateway: await startTestGateway({ config: { ...bankConfig(bank.url), ...more } }) }
}

it.each(['--url', '--config'])('with %s, is as strict as /mcp and ends with its input', async (flag) => {
  const { bank, gateway } = await startBank({ limits: { body: 2048 } })
  const lines = [
    `\uFEFF${toolsCall(DEBIT.replace(':1', ':2.0'), 1)}`,
    '',
    `[${toolsCall(DEBIT, 2)}]`,
    'not JSON',
    toolsCall('{"name":"debit","Name":"other"}', 3),
    toolsCall(DEBIT.replace(':1', ':900,"amount":1'), 4),
    toolsCall(DEBIT.replace('"a"', `"${'a'.repeat(4096)}"`), 5),
  ]

  const target = flag === '--url' ? `${gateway.url}/mcp/` : gateway.configFile
  const { code, messages, replyTo } = await pipe([flag, target], lines.join('\r\n'))

  expect(code).toBe(0)
  expect(summary(replyTo(1).result).state).toBe('committed')
  expect(messages.filter(({ id }) => id === null).map(({ error }) => error.code)).toEqual([-32600, -32700])
  expect(replyTo(3).error.code).toBe(-32602)
  expect(summary(replyTo(4).result).code).toBe('invalid_arguments')
  expect(summary(replyTo(5).result).code).toBe('too_large')
  expect(bank.arrivals.map(({ text }) => text)).toEqual(['{"amount":2.0}'])
})

it('names a wrong key', async () => {
  const { gateway } = await startBank()

  const { replyTo } = await pipe(
    ['--url', gateway.url],
    '{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
    'wrong',
  )

  expect(replyTo(1).error.message).toContain('Check HOLDGATE_KEY')
})

it('tells a call that was lost with the gateway from one that never reached it', async () => {
  const bank = await startUpstream(() => 'hang')
  const gateway = await startTestGateway({ config: bankConfig(bank.url), child: true })
  const { call } = await connect(gateway, { over: 'stdio' })
  const lost = call('debit', { account: 'a', amount: 1 })
  await expect.poll(() => bank.arrivals).toHaveLength(1)

  await gateway.kill()

  expect(await lost).toMatchObject({ isError: true, code: 'outcome_unknown' })
  expect(await call('debit', { account: 'a', amount: 1 })).toMatchObject({ code: 'upstream_unreachable' })
})

it('settles a released call although its client has cancelled it', async () => {
  const { bank, gateway } = await startBank()
  const { call, toolNames } = await connect(gateway, { over: 'stdio' })
  const resume = bank.pause()
  const cancel = new AbortController()
  const cancelled = call('debit', { account: 'a', amount: 7 }, { signal: cancel.signal })
  await expect.poll(() => bank.arrivals).toHaveLength(1)

  cancel.abort()
  await expect(cancelled).rejects.toThrow()
  await toolNames()
  resume()

  await expect.poll(async () => (await gateway.agent().get('/v1/meters')).body.items[0].committed).toBe(7)
})

it.each([
  [['--url', 'http://127.0.0.1:1'], '', /HOLDGATE_KEY is not set/],
  [['--url', 'localhost'], 'key', /--url must look like/],
  [['--url', 'http://127.0.0.1:1', '--config', 'a.yaml'], 'key', /not both/],
  [['--config', 'missing.yaml'], 'key', /missing\.yaml/],
])('exits with 2 on %j', async (flags, HOLDGATE_KEY, words) => {
  expect(await runCli(['mcp', ...flags], { env: { HOLDGATE_KEY } })).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(words),
  })
})
