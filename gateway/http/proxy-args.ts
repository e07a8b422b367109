// Gathers a proxied request's path, query and body into the one set of arguments that is judged and sent.

import { parseForm, type TextTree, typeBySchema } from '../arguments/form.ts'
import { argsOf, parseArgs } from '../arguments/json.ts'
import { orRefusal, refuse, setKey, theArgument } from '../arguments/values.ts'
import type { ToolSpec } from '../model/bundle-source.ts'
import type { Args, JsonObject } from '../model/json.ts'
import { Refusal } from '../model/refusal.ts'
import { placeholdersOf } from './route-table.ts'

export interface RequestParts {
  /** Decoded, one for each placeholder of the tool's route. */
  readonly path: readonly string[]
  readonly query: string
  /** In the tool's `encoding`. */
  readonly body: string
}

function accepted<T>(value: T | Refusal): T {
  if (value instanceof Refusal) throw value
  return value
}

function pathTree(tool: ToolSpec, values: readonly string[]): TextTree {
  const tree: TextTree = {}
  for (const [at, name] of placeholdersOf(tool.route?.path ?? '').entries()) {
    if (Object.hasOwn(tree, name) && tree[name] !== values[at]) {
      refuse(`${theArgument([name])} has two different values in the path.`)
    }
    setKey(tree, name, values[at] ?? '')
  }
  return tree
}

export function proxiedArgs(tool: ToolSpec, parts: RequestParts, maxDepth: number): Args | Refusal {
  const typed = (tree: TextTree | Refusal): JsonObject => accepted(typeBySchema(accepted(tree), tool.input))
  const form = (text: string): JsonObject => (text === '' ? {} : typed(parseForm(text, maxDepth)))
  return orRefusal(() => {
    const sources = {
      path: typed(pathTree(tool, parts.path)),
      query: form(parts.query),
      body: tool.encoding === 'form' ? form(parts.body) : accepted(parseArgs(parts.body, maxDepth)).value,
    }
    const merged: JsonObject = {}
    for (const [place, source] of Object.entries(sources)) {
      for (const [name, value] of Object.entries(source)) {
        // Servers disagree on which of the two wins, so neither is guessed.
        if (Object.hasOwn(merged, name)) {
          const first = Object.hasOwn(sources.path, name) ? 'path' : 'query'
          refuse(`${theArgument([name])} is in both the ${first} and the ${place}. Give it once.`)
        }
        setKey(merged, name, value)
      }
    }
    return argsOf(merged)
  })
}
