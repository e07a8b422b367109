import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { root } from '../support/build.ts'
import { runCli } from '../support/cli.ts'

const folder = join(root, 'policies')
const packs = readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
  entry.isDirectory() ? entry.name : [],
)

it('lists every pack in policies/README.md', () => {
  const listed = readFileSync(join(folder, 'README.md'), 'utf8').matchAll(/\]\(([\w-]+)\/README\.md\)/g)
  expect([...listed].map(([, name]) => name).sort()).toEqual(packs)
  expect(packs.length).toBeGreaterThanOrEqual(5)
})

describe.each(packs)('the pack %s', (pack) => {
  const cwd = join(folder, pack)

  it('has no errors and no warnings', async () => {
    const { code, stdout } = await runCli(['check', '--strict', '--json'], { cwd })
    expect(JSON.parse(stdout)).toMatchObject({ errors: [], warnings: [] })
    expect(code).toBe(0)
  })

  it('passes its own tests, which exercise every rule', async () => {
    const { code, stdout } = await runCli(['test', '--strict', '--json'], { cwd })
    const { tests, unexercised, errors } = JSON.parse(stdout)
    expect({ errors, unexercised, failed: tests?.filter(({ ok }) => !ok) }).toEqual({
      errors: [],
      unexercised: [],
      failed: [],
    })
    expect(code).toBe(0)
  })
})
