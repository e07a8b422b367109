// `holdgate serve` as a process, while its files change.

import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { parse, stringify } from 'yaml'
import { writeFiles } from '../support/after-test.ts'
import { PERMIT_ALL, stores } from '../support/gateway.ts'
import { debit, journalOf, startBank } from '../support/live-bank.ts'

const forbidding = (id) => `${PERMIT_ALL} @id("${id}") forbid (principal, action, resource);`
const rulesAt = (gateway) => async () => (await debit(gateway.agent(), 1)).body.rules
const logged = (gateway, pattern) => () => gateway.logs.filter(({ msg }) => pattern.test(msg))

/** As the kubelet does: a new folder, one atomic rename of the link `..data`, and the old folder goes. */
function mountVolume(folder: string, version: number, files: Record<string, string>) {
  writeFiles(join(folder, `..v${version}`), files)
  symlinkSync(`..v${version}`, join(folder, '..data_tmp'))
  renameSync(join(folder, '..data_tmp'), join(folder, '..data'))
  for (const name of version === 1 ? Object.keys(files) : []) {
    symlinkSync(`..data/${name}`, join(folder, '..link'))
    renameSync(join(folder, '..link'), join(folder, name))
  }
  rmSync(join(folder, `..v${version - 1}`), { recursive: true, force: true })
}

describe.each(stores)('on $name', (store) => {
  const start = (setup = {}) =>
    startBank({ store, child: true, policy: forbidding('first'), meter: { limit: 1e6 }, ...setup })

  it('follows a file that is rewritten, replaced, broken, deleted and mended', async () => {
    const { gateway, olga, amounts } = await start()
    const other = await gateway.sibling({ child: false })
    const file = join(gateway.folder, 'rules.cedar')
    const refusals = logged(gateway, /reload was refused/)

    writeFiles(gateway.folder, { 'rules.cedar': forbidding('again') })
    await expect.poll(rulesAt(other)).toEqual(['again'])

    writeFiles(gateway.folder, { 'rules.tmp': `\ufeff${forbidding('replaced')}\r\n` })
    renameSync(join(gateway.folder, 'rules.tmp'), file)
    await expect.poll(rulesAt(other)).toEqual(['replaced'])

    writeFiles(gateway.folder, { 'rules.cedar': `${PERMIT_ALL}\nforbid (` })
    await expect.poll(refusals).toMatchObject([{ errors: [expect.stringMatching(/^rules\.cedar:2/)] }])
    rmSync(file)
    await expect.poll(refusals).toHaveLength(2)
    expect(await rulesAt(gateway)()).toEqual(['replaced'])

    writeFiles(gateway.folder, { 'rules.cedar': forbidding('mended') })
    await expect.poll(rulesAt(other)).toEqual(['mended'])
    expect(amounts()).toEqual([])
    expect((await journalOf(olga, 'bundle')).at(-1)).toMatchObject({
      by: 'file change',
      detail: { generation: 4 },
    })
  })

  it('follows a policy folder that is named before it exists, and files that come and go in it', async () => {
    const { gateway } = await start()

    gateway.write({ config: { policies: ['rules.cedar', 'more'] } })
    await expect.poll(logged(gateway, /reload was refused/)).not.toEqual([])
    mkdirSync(join(gateway.folder, 'more'))
    for (const id of ['second', 'third']) {
      writeFiles(gateway.folder, {
        [`more/${id}.cedar`]: `@id("${id}") forbid (principal, action, resource);`,
      })
      await expect.poll(rulesAt(gateway)).toContain(id)
    }
    rmSync(join(gateway.folder, 'more/second.cedar'))

    await expect.poll(rulesAt(gateway)).toEqual(['first', 'third'])
  })

  it('follows a Kubernetes volume whose link is swapped', async () => {
    const { gateway, amounts } = await start({ config: { policies: ['.'] } })
    const yaml = readFileSync(gateway.configFile, 'utf8')

    for (const version of [1, 2, 3]) {
      mountVolume(gateway.folder, version, {
        'holdgate.yaml': yaml,
        'rules.cedar': forbidding(`v${version}`),
      })
      await expect.poll(rulesAt(gateway)).toEqual([`v${version}`])
    }
    const noBudget = yaml.replace('limit: 1000000', 'limit: 0')
    mountVolume(gateway.folder, 4, { 'holdgate.yaml': noBudget, 'rules.cedar': PERMIT_ALL })

    await expect.poll(rulesAt(gateway)).toEqual(['limit:team_spend'])
    expect(amounts()).toEqual([])
  })

  it('does not publish by itself what looks half written, but does when told to', async () => {
    const { gateway, olga } = await start()
    const yaml = readFileSync(gateway.configFile, 'utf8')
    const errors = () => logged(gateway, /reload was refused/)().flatMap((line) => line.errors)
    const cuts = [
      [{ 'holdgate.yaml': stringify({ ...parse(yaml), agents: undefined }) }, /all agents.*holdgate reload/s],
      [{ 'holdgate.yaml': stringify({ ...parse(yaml), operators: undefined }) }, /all operators/],
      [{ 'holdgate.yaml': yaml, 'rules.cedar': '\n' }, /^rules\.cedar.*is empty/],
    ]

    for (const [files, error] of cuts) {
      writeFiles(gateway.folder, files)
      await expect.poll(errors).toContainEqual(expect.stringMatching(error))
      expect(await rulesAt(gateway)()).toEqual(['first'])
    }
    expect((await olga.post('/v1/reload')).body).toMatchObject({ changed: true, generation: 2 })

    // A file that was published empty holds nothing back.
    gateway.write({ policy: '\n', config: { agents: { bob: { attributes: { team: 'research' } } } } })
    await expect.poll(async () => (await debit(gateway.agent(), 1)).status).toBe(401)
  })

  it('reloads on SIGHUP, and lives through one with bad files', async () => {
    const { gateway, olga } = await start({ flags: ['--no-watch'] })

    gateway.write({ policy: 'forbid (' })
    gateway.signal('SIGHUP')
    await expect.poll(logged(gateway, /reload was refused/)).toMatchObject([{ by: 'SIGHUP' }])
    gateway.write({ policy: forbidding('second') })
    expect(await rulesAt(gateway)()).toEqual(['first'])
    gateway.signal('SIGHUP')

    await expect.poll(rulesAt(gateway)).toEqual(['second'])
    expect((await journalOf(olga, 'bundle')).at(-1).by).toBe('SIGHUP')
  })

  it("does not undo another gateway's change when an old file is merely touched", async () => {
    const { gateway } = await start()
    await (await gateway.sibling({ child: false })).reload({ policy: forbidding('newer') })

    utimesSync(gateway.configFile, new Date(), new Date())

    await expect.poll(logged(gateway, /^Reloaded/)).toMatchObject([{ changed: false }])
    expect(await rulesAt(gateway)()).toEqual(['newer'])
  })
})
