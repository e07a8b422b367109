// A file that is still being written can be valid. These are the signs of it that can be told from an edit.

import { basename } from 'node:path'
import type { BundleSource, PolicyFile } from '../model/bundle-source.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import type { Unlocated } from './config-reader.ts'

const HINT = 'If that is meant, `holdgate reload` or SIGHUP will publish it.'

function emptyFiles(policies: readonly PolicyFile[]): string[] {
  return policies.filter(({ text }) => text.trim() === '').map(({ file }) => file)
}

/** Throws a ConfigError. What was already empty when it was published does not count. */
export function refuseIfCutShort({ bundle, file: mainFile }: Unlocated, published: BundleSource): void {
  const signs: Diagnostic[] = []
  const note = (file: string, sign: string): void => {
    signs.push({ file, message: `The file ${sign}, and may be half written.`, suggestion: HINT })
  }
  for (const section of ['agents', 'operators'] as const) {
    if (Object.keys(bundle[section]).length === 0 && Object.keys(published[section]).length > 0)
      note(basename(mainFile), `removes all ${section}`)
  }
  const known = emptyFiles(published.policies)
  for (const file of emptyFiles(bundle.policies)) if (!known.includes(file)) note(file, 'is empty')
  if (signs.length > 0) throw new ConfigError(signs)
}
