// What every importer produces, and how it is written as a file for `include`.

import { writeFileSync } from 'node:fs'
import { Document, isScalar, visit } from 'yaml'
import type { JsonSchema } from '../../model/bundle-source.ts'
import { EXIT_USAGE, Failure } from '../failure.ts'
import { counted } from '../output.ts'

/** One tool as the configuration spells it. */
export interface ToolEntry {
  readonly description?: string | undefined
  readonly upstream: string
  readonly route?: string | undefined
  readonly mcp_name?: string | undefined
  readonly encoding?: 'form' | undefined
  readonly query?: readonly string[] | undefined
  readonly tags?: readonly string[] | undefined
  readonly input: JsonSchema
}

/** `name` is how the source calls the thing. */
export interface Remark {
  readonly name: string
  readonly reason: string
}

export interface Imported {
  /** Lines of the comment at the top of the file. */
  readonly heading: readonly string[]
  readonly tools: ReadonlyMap<string, ToolEntry>
  readonly skipped: readonly Remark[]
  /** What was imported with a change, or in part. */
  readonly notes: readonly Remark[]
}

export interface OutputOptions {
  /** Absent: standard output. */
  readonly out?: string | undefined
  readonly force?: boolean | undefined
  readonly json?: boolean | undefined
}

/** What model APIs allow in a tool's name. */
const MAX_NAME_LENGTH = 64
const RESERVED_NAMES = new Set(['holdgate_call', '__proto__'])

/** `text` in letters, digits, `_` and `-`. Empty if it has none of them. */
export function plainName(text: string): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[\w-]+/g) ?? []
  return words.join('_').slice(0, MAX_NAME_LENGTH)
}

/** A tool's name that is close to `wanted` and not `taken`. */
export function freeName(wanted: string, taken: { has(name: string): boolean }): string {
  const base = plainName(wanted) || 'tool'
  let name = base
  for (let count = 2; taken.has(name) || RESERVED_NAMES.has(name); count++) {
    name = `${base.slice(0, MAX_NAME_LENGTH - `_${count}`.length)}_${count}`
  }
  return name
}

/** The source's text must not move a terminal's cursor, or end a comment. */
function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ')
}

export function toolsYaml({ heading, tools }: Pick<Imported, 'heading' | 'tools'>): string {
  const document = new Document({ tools }, { aliasDuplicateObjects: false })
  document.commentBefore = heading.map((line) => ` ${oneLine(line)}`).join('\n')
  visit(document, {
    Seq(_, node) {
      node.flow = node.items.every(isScalar)
    },
  })
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}

function save(file: string, text: string, force: boolean): void {
  try {
    writeFileSync(file, text, { flag: force ? 'w' : 'wx' })
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    const problem = code === 'EEXIST' ? 'it exists already. Add --force to replace it.' : message
    throw new Failure(`Cannot write ${file}: ${problem}`, EXIT_USAGE)
  }
}

/** Writes the entries, and says on standard error what was left out. Fails if that is everything. */
export function writeImport(imported: Imported, { out, force = false, json }: OutputOptions): void {
  const { tools, skipped, notes } = imported
  if (out !== undefined && tools.size > 0) save(out, toolsYaml(imported), force)
  if (json) {
    console.log(JSON.stringify({ tools: Object.fromEntries(tools), skipped, notes }, null, 2))
  } else {
    if (out === undefined && tools.size > 0) process.stdout.write(toolsYaml(imported))
    for (const { name, reason } of notes) console.error(oneLine(`Note on ${name}: ${reason}`))
    for (const { name, reason } of skipped) console.error(oneLine(`Skipped ${name}: ${reason}`))
    const count = counted(tools.size, 'tool')
    if (tools.size > 0)
      console.error(`Imported ${count}${out ? ` to ${out}` : ''}, skipped ${skipped.length}.`)
  }
  if (tools.size === 0) throw new Failure('Nothing could be imported.')
}
