import { spawn } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { afterTest, tempFolder } from '../support/after-test.ts'
import { root } from '../support/build.ts'
import { runCli, spawnCli } from '../support/cli.ts'

const read = (...path) => readFileSync(join(...path), 'utf8')
const keysIn = (folder) => read(folder, 'keys.env').match(/hg_\w+/g)

it('writes a project in an empty folder that passes a strict check', async () => {
  const cwd = tempFolder()

  const { code, stdout } = await runCli(['init', '--json'], { cwd })

  expect(code).toBe(0)
  expect(readdirSync(cwd).sort()).toEqual(JSON.parse(stdout).files.sort())
  expect(JSON.parse(read(cwd, 'holdgate.schema.json'))).toEqual(
    JSON.parse(read(root, 'holdgate.schema.json')),
  )
  expect(await runCli(['check', '--strict'], { cwd })).toEqual({
    code: 0,
    stdout: 'Checked 1 tool, 1 meter, 3 rules: 0 errors, 0 warnings.\n',
    stderr: '',
  })
})

it('makes new keys each time, and keeps them in one private file that git ignores', async () => {
  const cwd = tempFolder({ '.gitignore': 'dist\r\n.holdgate/' })
  const nested = join(cwd, 'Zoë’s rules', 'gateway')

  const runs = await Promise.all([runCli(['init'], { cwd }), runCli(['init', nested])])

  const keys = [...keysIn(cwd), ...keysIn(nested)]
  expect(new Set(keys).size).toBe(4)
  for (const key of keys) expect(JSON.stringify(runs) + read(cwd, 'holdgate.yaml')).not.toContain(key)
  expect(statSync(join(cwd, 'keys.env')).mode & 0o777).toBe(0o600)
  expect(read(cwd, '.gitignore')).toBe('dist\r\n.holdgate/\nkeys.env\n')
})

it.each([
  [[], 'it already has rules.cedar'],
  [['rules.cedar'], 'a file has that name'],
])('writes nothing over what is there: init %j', async (args, cause) => {
  const cwd = tempFolder({ 'rules.cedar': '// mine' })

  const result = await runCli(['init', ...args], { cwd })

  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) })
  expect([readdirSync(cwd), read(cwd, 'rules.cedar')]).toEqual([['rules.cedar'], '// mine'])
})

it('writes a project that serves: its bank receives only what its rules allow', async () => {
  const cwd = tempFolder()
  await runCli(['init'], { cwd })
  const bank = spawn(process.execPath, ['bank.mjs'], { cwd, env: { BANK_PORT: '0' } })
  afterTest(() => bank.kill())
  let received = ''
  bank.stdout.on('data', (chunk) => {
    received += chunk
  })
  await expect.poll(() => received).toContain('\n')
  const env = { BANK_URL: /http:\S+/.exec(received)[0], HOLDGATE_LISTEN: '0', HOLDGATE_ADMIN_LISTEN: '0' }
  const gateway = spawnCli(['serve', '--json'], { cwd, env })
  afterTest(() => gateway.child.kill() && gateway.ended)
  await expect.poll(() => gateway.output).toMatchObject({ stdout: expect.stringContaining('\n') })
  const { agents } = JSON.parse(gateway.output.stdout.split('\n')[0])

  const statuses = []
  for (const amount of [20, 21, 10, 9]) {
    const answer = await fetch(`${agents}/v1/tools/debit`, {
      method: 'POST',
      headers: { authorization: `Bearer ${keysIn(cwd)[0]}`, 'content-type': 'application/json' },
      body: JSON.stringify({ account: 'acme', amount }),
    })
    statuses.push(answer.status)
  }

  expect(statuses).toEqual([200, 202, 429, 200])
  await expect.poll(() => received.match(/\{.*\}/g)).toEqual(['{"amount":20}', '{"amount":9}'])
})
