// Gathers a proxied request's path, query and body into the one set of arguments that is judged and sent.

import { parseForm, type TextTree, typeBySchema } from '../arguments/form.ts'
import { argsOf, parseArgs } from '../arguments/json.ts'
import { orRefusal, quote, refuse, setKey, theArgument } from '../arguments/values.ts'
import { placeholdersOf } from '../bundle/route-table.ts'
import { named, type ToolSpec } from '../model/bundle-source.ts'
import type { Args, JsonObject } from '../model/json.ts'
import { Refusal } from '../model/refusal.ts'

export interface RequestParts {
  /** Decoded, one for each placeholder of the tool's route. */
  readonly path: readonly string[]
  readonly query: string
  /** In the tool's `encoding`. */
  readonly body: string
}

const PLACEHOLDER = /^\{([^{}]+)\}$/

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

/** What a route such as `GET /search?v=2&q={term}` says after its path. */
function routeQueryOf({ route }: ToolSpec): [name: string, value: string][] {
  const mark = route?.path.indexOf('?') ?? -1
  return mark === -1 ? [] : [...new URLSearchParams(route?.path.slice(mark))]
}

/** Of tools that share a method and path, those whose route's own query the request repeats. */
export function fittingQuery(tools: readonly ToolSpec[], query: string): readonly ToolSpec[] {
  const sent = new URLSearchParams(query)
  const fitting = tools
    .map((tool) => ({ tool, fixed: routeQueryOf(tool).filter(([, value]) => !PLACEHOLDER.test(value)) }))
    .filter(({ fixed }) => fixed.every(([name, value]) => sent.has(name, value)))
  const most = Math.max(...fitting.map(({ fixed }) => fixed.length))
  return fitting.filter(({ fixed }) => fixed.length === most).map(({ tool }) => tool)
}

/** The route sends its own fields itself, and names the argument of each placeholder. */
function queryTree(tool: ToolSpec, sent: TextTree): TextTree {
  const placed: TextTree = {}
  for (const [name, value] of routeQueryOf(tool)) {
    const given = named(sent, name)
    const argument = PLACEHOLDER.exec(value)?.[1]
    if (given === undefined) continue
    if (argument !== undefined) setKey(placed, argument, given)
    else if (given !== value) refuse(`The query's ${quote(name)} can only be ${quote(value)} on this route.`)
    delete sent[name]
  }
  const twice = Object.keys(placed).find((name) => Object.hasOwn(sent, name))
  return twice === undefined
    ? { ...sent, ...placed }
    : refuse(`${theArgument([twice])} is given more than once.`)
}

export function proxiedArgs(tool: ToolSpec, parts: RequestParts, maxDepth: number): Args | Refusal {
  const typed = (tree: TextTree): JsonObject => accepted(typeBySchema(tree, tool.input))
  const form = (text: string): TextTree => (text === '' ? {} : accepted(parseForm(text, maxDepth)))
  return orRefusal(() => {
    const sources = {
      path: typed(pathTree(tool, parts.path)),
      query: typed(queryTree(tool, form(parts.query))),
      body:
        tool.encoding === 'form' ? typed(form(parts.body)) : accepted(parseArgs(parts.body, maxDepth)).value,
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
