import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { openRig, textOf } from './upstream-rig.ts'

function childRig(...args) {
  const cwd = mkdtempSync(join(tmpdir(), 'holdgate-child-'))
  onTestFinished(() => rmSync(cwd, { recursive: true }))
  const env = { CALLS: join(cwd, 'calls') }
  writeFileSync(env.CALLS, '')
  const script = join(import.meta.dirname, 'child-server.mjs')
  const rig = openRig({ command: process.execPath, args: [script, ...args], env, cwd })
  return { ...rig, executions: () => readFileSync(env.CALLS, 'utf8').split('\n').filter(Boolean) }
}

describe('an MCP upstream over stdio', () => {
  it.each(['legacy', 'modern'])('gives each of two %s calls its own progress', async (generation) => {
    const { call } = childRig(generation)
    const count = async (to) => {
      const seen = []
      const onProgress = ({ progress, total }) => seen.push(`${progress}/${total}`)
      return [textOf(await call('count', `{"to":${to}}`, { onProgress })), ...seen]
    }

    expect(await Promise.all([count(2), count(3)])).toEqual([
      ['counted to 2', '1/2', '2/2'],
      ['counted to 3', '1/3', '2/3', '3/3'],
    ])
  })

  it('starts a new child after a crash, and does not send the lost call again', async () => {
    const { call, executions, logged } = childRig()
    const first = textOf(await call('pid'))

    expect(await call('crash')).toEqual({ kind: 'unknown', cause: 'the server process ended with code 7' })
    expect(textOf(await call('pid'))).not.toBe(first)
    expect(executions()).toEqual(['pid', 'crash', 'pid'])
    expect(logged).toContainEqual(
      expect.objectContaining({ level: 'warn', cause: expect.stringContaining('code 7') }),
    )
  })

  it('drops an answer that is too large, and keeps the child', async () => {
    const { call } = childRig()
    const pid = textOf(await call('pid'))

    expect(await call('huge')).toMatchObject({
      kind: 'unknown',
      cause: expect.stringContaining('100000 bytes'),
    })
    expect(textOf(await call('pid'))).toBe(pid)
  })

  it("keeps the gateway's environment from the child, and ends the child on close", async () => {
    const { call, upstream, executions } = childRig()
    const names = Object.keys(JSON.parse(textOf(await call('env'))))
    const pid = Number(textOf(await call('pid')))
    expect((await call('pid', '{}', { mayStart: () => false })).kind).toBe('never_sent')

    await upstream.close()

    expect(names).toEqual(expect.arrayContaining(['PATH', 'CALLS']))
    expect(process.env).toHaveProperty('HOLDGATE_TEST_BUILD')
    expect(names).not.toContain('HOLDGATE_TEST_BUILD')
    expect(() => process.kill(pid, 0)).toThrow('ESRCH')
    expect((await call('pid')).kind).toBe('never_sent')
    expect(executions()).toEqual(['env', 'pid'])
  })

  it('has sent nothing when the command does not exist', async () => {
    const { call } = openRig({ command: 'no-such-mcp-server', args: [], env: {}, cwd: tmpdir() })

    expect(await call('pid')).toEqual({
      kind: 'never_sent',
      cause: 'no-such-mcp-server could not be started (not found)',
    })
  })
})
