import type { Core } from '../../gate/api.ts'
import { named } from '../../model/bundle-source.ts'
import { keyedPrefix, parseKeyedKey } from '../../model/keys.ts'
import { type FactItem, factItem } from '../../state/facts.ts'
import { listKeys, readEach, recordKeys } from './keys.ts'
import type { Page, PageRequest } from './page.ts'

export async function readFacts(core: Core, keys: readonly string[]): Promise<FactItem[]> {
  const { facts } = core.bundle().source
  const wanted = keys.map((record) => ({ ...parseKeyedKey(record), record }))
  return (await readEach(core.ledger, wanted)).flatMap(([keyed, { record, at }]) => {
    const spec = named(facts, keyed.name)
    return spec === undefined ? [] : [factItem(keyed, spec, record, at)]
  })
}

/** Every key that has been written. */
export async function listFacts(
  core: Core,
  names: readonly string[],
  page: PageRequest,
): Promise<Page<FactItem>> {
  const prefixes = names.map((name) => keyedPrefix('f', name, page.tenant))
  const { items, next } = await listKeys([recordKeys(core.ledger, page.tenant)], prefixes, page)
  return { items: await readFacts(core, items), next }
}
