// The coding-agent pack in front of the official file server, with the official "everything" server beside it.

import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { parse } from 'yaml'
import { tempFolder } from '../support/after-test.ts'
import { root } from '../support/build.ts'
import { runCli } from '../support/cli.ts'
import { startTestGateway } from '../support/gateway.ts'
import { startUpstream } from '../support/upstream.ts'
import { connect } from './clients.ts'

const official = (name, ...args) => ({
  command: process.execPath,
  args: [join(root, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
})

async function startPack({ upstreams, files = {}, rules = '' } = {}) {
  const workspace = realpathSync(
    tempFolder({ 'out/notes.txt': 'one', 'main.js': 'code', '.env': 'SECRET=1' }),
  )
  const read = (file) =>
    readFileSync(join(root, 'policies/coding-agent', file), 'utf8').replaceAll('/workspace', workspace)
  const { listen: _, admin_listen: __, store: ___, policies, ...pack } = parse(read('holdgate.yaml'))
  const forge = await startUpstream()
  const gateway = await startTestGateway({
    config: {
      ...pack,
      upstreams: { ...pack.upstreams, files: { mcp: official('filesystem', workspace) }, ...upstreams },
      include: Object.keys(files),
      agents: { coder: {}, reviewer: {} },
      operators: {},
    },
    policy: read(policies[0]) + rules,
    files,
    env: { FORGE_URL: forge.url, FORGE_TOKEN: 'token' },
  })
  const coder = await connect(gateway, { agent: 'coder' })
  const reviewer = await connect(gateway, { agent: 'reviewer', sdk: '1.32' })
  return { gateway, forge, coder, reviewer, at: (path) => `${workspace}/${path}` }
}

it('writes under one folder only', async () => {
  const { coder, at } = await startPack()
  const write = (path) => coder.call('write_file', { path: at(path), content: 'new' })

  expect((await write('out/docs/a.txt')).state).toBe('failed')
  expect((await coder.call('create_directory', { path: at('out/docs') })).state).toBe('committed')
  expect((await write('out/docs/a.txt')).state).toBe('committed')
  expect(await write('main.js')).toMatchObject({
    rules: ['write-under-out'],
    text: expect.stringContaining('Write only'),
  })
  expect((await write('out/../main.js')).code).toBe('invalid_arguments')
  expect((await write('outside.txt')).code).toBe('denied')

  expect(['out/docs/a.txt', 'main.js'].map((path) => readFileSync(at(path), 'utf8'))).toEqual(['new', 'code'])
  expect(existsSync(at('outside.txt'))).toBe(false)
})

it('stops an agent from posting once it has read a secret', async () => {
  const { coder, reviewer, forge, at } = await startPack()
  const post = (agent, body) => agent.call('post_comment', { number: 1, body })

  await coder.call('read_text_file', { path: at('main.js') })
  await post(coder, 'before')
  expect((await coder.call('read_text_file', { path: at('.env') })).text).toBe('SECRET=1')
  expect((await post(coder, 'after')).rules).toEqual(['no-posting-after-secrets'])
  await post(reviewer, 'other')

  expect(forge.arrivals.map(({ body }) => body.body)).toEqual(['before', 'other'])
})

it('merges only the commit whose tests passed', async () => {
  const { coder, forge } = await startPack()
  const [sha, other] = ['a'.repeat(40), 'b'.repeat(40)]
  const merge = async (commit) => (await coder.call('merge', { number: 7, sha: commit })).state

  expect(await merge(sha)).toBe('denied')
  forge.answerNext({ body: { state: 'failure' } }, { body: { state: 'success' } })
  await coder.call('check_tests', { sha })
  expect(await merge(sha)).toBe('denied')
  await coder.call('check_tests', { sha })
  expect([await merge(other), await merge(sha)]).toEqual(['denied', 'committed'])

  expect(forge.arrivals.filter(({ method }) => method === 'PUT')).toMatchObject([{ body: { sha } }])
})

it("refuses an edit when the file's version has moved", async () => {
  const { coder, reviewer, at } = await startPack()
  const path = at('out/notes.txt')
  const read = (agent) => agent.call('read_text_file', { path })
  const edit = (agent, word) =>
    agent.call('edit_file', { path, edits: [{ oldText: 'one', newText: `one ${word}` }] })

  expect((await edit(coder, 'unread')).rules).toEqual(['edit-current-version'])
  await read(coder)
  await read(reviewer)
  expect((await edit(reviewer, 'two')).state).toBe('committed')
  expect((await edit(coder, 'stale')).text).toContain('Read it again')
  expect((await coder.call('write_file', { path, content: 'stale' })).code).toBe('denied')
  await read(coder)
  expect([(await edit(coder, 'three')).state, (await edit(coder, 'four')).state]).toEqual([
    'committed',
    'committed',
  ])

  expect(readFileSync(path, 'utf8')).toBe('one four three two')
})

it('serves both official servers as imported by command, and only what the rules permit', async () => {
  const importFrom = async (upstream, prefix, { command, args }) =>
    (await runCli(['import', 'mcp', '--upstream', upstream, '--prefix', prefix, '--', command, ...args]))
      .stdout
  const everything = official('everything', 'stdio')
  const { gateway, coder, reviewer, at } = await startPack({
    upstreams: { everything: { mcp: everything } },
    files: {
      'files.yaml': await importFrom('files', 'fs_', official('filesystem', tempFolder())),
      'everything.yaml': await importFrom('everything', '', everything),
    },
    rules: `@id("extras") permit (principal, action in [Action::"fs_get_file_info", Action::"get-sum",
      Action::"get-tiny-image", Action::"trigger-long-running-operation"], resource);`,
  })
  const progress = []

  expect(
    (await reviewer.call('fs_get_file_info', { path: at('main.js') })).structuredContent.content,
  ).toContain('size: 4')
  expect((await coder.call('get-sum', { a: 2, b: 0.5 })).text).toContain('2.5')
  expect((await coder.call('get-tiny-image')).content.map(({ type }) => type)).toContain('image')
  await coder.call(
    'trigger-long-running-operation',
    { duration: 1, steps: 2 },
    { onprogress: (step) => progress.push(step) },
  )
  expect(progress[0]).toMatchObject({ progress: 1, total: 2 })

  for (const name of ['get-env', 'fs_write_file']) expect(await coder.toolNames()).not.toContain(name)
  expect((await coder.call('get-env')).code).toBe('denied')
  expect((await coder.call('fs_write_file', { path: at('main.js'), content: '' })).code).toBe('denied')

  const path = at('out/notes.txt')
  await coder.call('list_directory', { path: at('out') })
  await coder.call('read_text_file', { path })
  await coder.call('write_file', { path, content: 'a' })
  await coder.call('edit_file', { path, edits: [{ oldText: 'a', newText: 'b' }] })
  expect(gateway.logs.filter(({ drift }) => drift)).toEqual([])
})
