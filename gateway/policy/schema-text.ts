// Writes Cedar schemas: a small one to validate one rule for one tool, and the whole one for people.

import type { ToolSpec } from '../model/bundle-source.ts'
import { nameText } from './expr-text.ts'
import {
  attributesRead,
  follow,
  isLookedInto,
  isTyped,
  type Place,
  PRESENCE,
  type Reads,
  readsAt,
  WHOLE,
} from './place.ts'
import { stringText } from './values.ts'
import type { Vocabulary } from './vocabulary.ts'

const INDENT = '  '

/** Undefined if what is read has no Cedar type. */
export function typeText(place: Place, reads: Reads, indent = ''): string | undefined {
  if (!isTyped(place)) return isLookedInto(reads) ? undefined : '{}'
  if (place.element !== undefined) {
    const element = typeText(place.element(), reads.whole ? WHOLE : PRESENCE, indent)
    return element && `Set<${element}>`
  }
  if (place.kind !== 'Record') return place.kind
  const members: [string, string][] = []
  for (const [name, within] of attributesRead(place, reads)) {
    const member = place.attribute?.(name)
    const type = member && typeText(member, within, indent + INDENT)
    if (type !== undefined) members.push([nameText(name) + (member?.optional ? '?' : ''), type])
  }
  return recordText(members, indent)
}

function recordText(members: readonly (readonly [string, string])[], indent: string): string {
  const lines = members.map(([name, type]) => `${indent}${INDENT}${name}: ${type}`)
  return lines.length === 0 ? '{}' : `{\n${lines.join(',\n')}\n${indent}}`
}

function entitiesText(vocabulary: Vocabulary, reads: Reads): string {
  return `entity Group, Tenant, Upstream;\nentity Agent in [Group, Tenant] ${typeText(vocabulary.principal, reads)};`
}

function toolText(name: string, tags: readonly string[], context: string | undefined): string {
  const parents = tags.length === 0 ? '' : ` in [${[...new Set(tags)].map(stringText).join(', ')}]`
  const members = [
    ['principal', 'Agent'],
    ['resource', 'Upstream'],
    ['context', context ?? '{}'],
  ] as const
  return `action ${stringText(name)}${parents} appliesTo ${recordText(members, '')};`
}

/** Holds only what the rule reads and the `actions` that it names, so its size does not grow with the bundle. */
export function ruleSchema(
  vocabulary: Vocabulary,
  tool: ToolSpec,
  reads: Reads,
  actions: readonly string[],
): string {
  const context = follow(vocabulary.variablesOf(tool), ['context']).place
  const others = new Set([...actions, ...tool.tags].filter((action) => action !== tool.name))
  return [
    entitiesText(vocabulary, readsAt(reads, ['principal']) ?? PRESENCE),
    ...[...others].map((action) => `action ${stringText(action)};`),
    toolText(tool.name, tool.tags, typeText(context, readsAt(reads, ['context']) ?? PRESENCE)),
  ].join('\n')
}

export function wholeSchema(vocabulary: Vocabulary): string {
  // Most tools see the same meters, facts and time, so each different record is written once, and named.
  const typeNames = new Map<string, string>()
  const share = (name: string, type: string): string => {
    const stem = name.charAt(0).toUpperCase() + name.slice(1)
    if (!typeNames.has(type)) {
      const earlier = [...typeNames.values()].filter((other) => other.startsWith(stem)).length
      typeNames.set(type, earlier === 0 ? stem : `${stem}${earlier + 1}`)
    }
    return typeNames.get(type) as string
  }
  const tools = vocabulary.tools.map((tool) => {
    const context = follow(vocabulary.variablesOf(tool), ['context']).place
    const members = (context.names?.() ?? []).flatMap((name): [string, string][] => {
      const isOwn = name === 'args' || name === 'item'
      const type = typeText(follow(context, [name]).place, WHOLE, isOwn ? INDENT + INDENT : '')
      return type === undefined ? [] : [[name, isOwn || type === '{}' ? type : share(name, type)]]
    })
    return toolText(tool.name, tool.tags, recordText(members, INDENT))
  })
  const tags = [...new Set(vocabulary.tools.flatMap((tool) => tool.tags))].map(
    (tag) => `action ${stringText(tag)};`,
  )
  const types = [...typeNames].map(([type, name]) => `type ${name} = ${type};`)
  return `${[entitiesText(vocabulary, WHOLE), ...types, ...tags, ...tools].join('\n\n')}\n`
}
