// Gathers a proxied request's path, query and body into one set of arguments, and notes where an upstream
// might read the same bytes otherwise.

import { sendsBareBody } from '../arguments/body-shape.ts'
import { type Field, fieldsIn, misspelt, typeFields } from '../arguments/form.ts'
import { withMembers } from '../arguments/json.ts'
import { type Shape, shapeOf } from '../arguments/shape.ts'
import { isNumeric, orRefusal, quote, refuse, theArgument } from '../arguments/values.ts'
import { named, type ToolSpec } from '../model/bundle-source.ts'
import type { Args, JsonObject, JsonValue } from '../model/json.ts'
import { type OriginalRequest, stemOf } from '../model/original-request.ts'
import type { Refusal } from '../model/refusal.ts'
import { type Placeholder, placeholdersIn, placeOf, routeKeyOf, splitQuery } from '../model/route.ts'
import { isBlank, isObject, namesOtherParser, type ReadBody, readBody, type SentBody } from './proxy-body.ts'

export interface SentRequest extends SentBody, Pick<OriginalRequest, 'bytes'> {
  /** Under the upstream's URL, with the query. */
  readonly target: string
  /** Decoded, one for each placeholder of the tool's path. */
  readonly values: readonly string[]
  /** False if a server might route the path elsewhere as it is spelt. */
  readonly isPathPlain: boolean
}

const WHOLE_PLACEHOLDER = /^\{([^{}]+?)\+?\}$/
/** Some servers split fields at a semicolon, and they differ on bytes that should have been escaped. */
const MISLEADING_FIELDS = /;[^&;]*=|[^\x20-\x7e]/
const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'enum']

/** A tool's route, taken apart once. */
interface RouteParts {
  readonly key: string
  readonly placeholders: readonly Placeholder[]
  readonly inPath: readonly Placeholder[]
  /** What a route such as `GET /search?v=2&q={term}` says after its path. */
  readonly query: readonly [name: string, value: string][]
}

const routeParts = new WeakMap<ToolSpec, RouteParts>()

function partsOf(tool: ToolSpec): RouteParts {
  let parts = routeParts.get(tool)
  if (parts === undefined) {
    const whole = tool.route?.path ?? ''
    const [path, query] = splitQuery(whole)
    parts = {
      key: routeKeyOf(tool),
      placeholders: placeholdersIn(whole),
      inPath: placeholdersIn(path),
      query: [...new URLSearchParams(query.replaceAll('+}', '}'))],
    }
    routeParts.set(tool, parts)
  }
  return parts
}

function pathFields(tool: ToolSpec, values: readonly string[]): Field[] {
  if (values.length === 0) return []
  const fields = new Map<string, string>()
  for (const [at, { name }] of partsOf(tool).inPath.entries()) {
    if ((fields.get(name) ?? values[at]) !== values[at]) {
      refuse(`${theArgument([name])} has two different values in the path.`)
    }
    fields.set(name, values[at] ?? '')
  }
  return [...fields]
}

/** Of tools that share a method and path, those whose route's own query the request repeats. */
export function fittingQuery(tools: readonly ToolSpec[], query: string): readonly ToolSpec[] {
  const sent = new URLSearchParams(query)
  const fitting = tools
    .map((tool) => ({
      tool,
      fixed: partsOf(tool).query.filter(([, value]) => !WHOLE_PLACEHOLDER.test(value)),
    }))
    .filter(({ fixed }) => fixed.every(([name, value]) => sent.has(name, value)))
  const most = Math.max(...fitting.map(({ fixed }) => fixed.length))
  return fitting.filter(({ fixed }) => fixed.length === most).map(({ tool }) => tool)
}

/** The fields that fill the route's own query, under their arguments' names, and those that it does not name. */
function splitFields(tool: ToolSpec, sent: readonly Field[]): [inRoute: Field[], others: Field[]] {
  const own = new Map(partsOf(tool).query)
  const inRoute: Field[] = []
  const others: Field[] = []
  for (const [name, given] of sent) {
    const value = own.get(name)
    const argument = WHOLE_PLACEHOLDER.exec(value ?? '')?.[1]
    if (value === undefined) others.push([name, given])
    else if (argument !== undefined) inRoute.push([argument, given])
    else if (given !== value) refuse(`The query's ${quote(name)} can only be ${quote(value)} on this route.`)
  }
  return [inRoute, others]
}

/** Servers disagree on which of two wins, so neither is guessed. */
function checkGivenOnce(places: Readonly<Record<string, JsonObject>>): void {
  const seen = new Map<string, string>()
  for (const [place, members] of Object.entries(places)) {
    for (const name of Object.keys(members)) {
      if (seen.has(name))
        refuse(`${theArgument([name])} is in both the ${seen.get(name)} and the ${place}. Give it once.`)
      seen.set(name, place)
    }
  }
}

function hasBoundedNumber(value: JsonValue | undefined, shape: Shape): boolean {
  if (isNumeric(value)) return shape.says((schema) => BOUNDS.some((keyword) => keyword in schema))
  if (Array.isArray(value)) return value.some((item, index) => hasBoundedNumber(item, shape.item(index)))
  if (typeof value !== 'object' || value === null) return false
  return Object.entries(value).some(([key, member]) => hasBoundedNumber(member, shape.property(key)))
}

/** A request's fields, and the arguments that were read from each of its places. */
interface Reading {
  /** From the path, and from the route's own query. */
  readonly inRoute: readonly Field[]
  readonly inQuery: readonly Field[]
  readonly query: JsonObject
  readonly body: ReadBody
  readonly args: Args
}

function read(tool: ToolSpec, sent: SentRequest, maxDepth: number): Reading {
  const typed = (fields: readonly Field[]): JsonObject => typeFields(fields, tool.input, maxDepth)
  const inPath = pathFields(tool, sent.values)
  const [inOwnQuery, inQuery] = splitFields(tool, fieldsIn(splitQuery(sent.target)[1]))
  const [path, ownQuery, query] = [typed(inPath), typed(inOwnQuery), typed(inQuery)]
  const body = readBody(tool, sent, maxDepth)
  const inRoute = [...inPath, ...inOwnQuery]
  if (inRoute.length + inQuery.length === 0) return { inRoute, inQuery, query, body, args: body.args }
  checkGivenOnce({ path, "route's query": ownQuery, query, body: body.args.value })
  const args = withMembers({ ...path, ...ownQuery, ...query }, body.args)
  return { inRoute, inQuery, query, body, args }
}

function misplacedIn({ query, body }: Reading, tool: ToolSpec, text: string): string[] {
  const isWrapped = (name: string): boolean => name === 'body' && isObject(text) && sendsBareBody(tool)
  return [
    ...Object.keys(query).filter((name) => placeOf(tool, name) === 'body'),
    ...Object.keys(body.args.value).filter((name) => placeOf(tool, name) === 'query' || isWrapped(name)),
  ]
}

function misspeltIn({ inRoute, inQuery, body, args }: Reading, tool: ToolSpec, path: string): string[] {
  // Some servers read a plus in a path as a space.
  const withPlus = path.includes('+') ? inRoute.filter(([, text]) => String(text).includes('+')) : []
  return [
    ...withPlus.map(([name]) => name),
    ...misspelt(inRoute, args.value, 'query'),
    ...misspelt(inQuery, args.value, tool.encoding === 'form' ? 'form' : 'query'),
    ...misspelt(body.fields ?? [], args.value, 'form'),
  ]
}

/** Blanks alone, or a second BOM. The first went when the bytes were decoded. */
function isOnlyReadAsJson(text: string): boolean {
  return (text !== '' && isBlank(text)) || text.startsWith('\uFEFF')
}

/** Whether a server might find other arguments in it, or another operation, whatever the rules read. */
function isMisleading({ inRoute }: Reading, tool: ToolSpec, sent: SentRequest, text: string): boolean {
  return (
    !sent.isPathPlain ||
    MISLEADING_FIELDS.test(splitQuery(sent.target)[1]) ||
    (tool.encoding === 'form' ? MISLEADING_FIELDS.test(text) : isOnlyReadAsJson(text)) ||
    partsOf(tool).placeholders.some(({ name }) => !inRoute.some(([given]) => given === name))
  )
}

export function proxiedArgs(tool: ToolSpec, sent: SentRequest, maxDepth: number): Args | Refusal {
  return orRefusal(() => {
    const shape = shapeOf(tool.input)
    if (tool.encoding === 'raw' && namesOtherParser(tool, sent.contentType)) refuseRawFields(tool, shape)
    const reading = read(tool, sent, maxDepth)
    const { args, query, body } = reading
    const text = typeof sent.body === 'string' ? sent.body : ''
    const misplaced = misplacedIn(reading, tool, text)
    const oddlySpelt = misspeltIn(reading, tool, splitQuery(sent.target)[0])
    // The upstream's reading must fit `input` too.
    const mayBreakInput =
      misplaced.some(
        (name) => Object.hasOwn(query, name) && shape.says(({ required = [] }) => required.includes(name)),
      ) || oddlySpelt.some((name) => hasBoundedNumber(named(args.value, name), shape.property(name)))
    const original = {
      route: mayBreakInput || isMisleading(reading, tool, sent, text) ? undefined : partsOf(tool).key,
      target: sent.target,
      contentType: body.contentType,
      body: sent.body,
      bytes: sent.bytes,
      irregular: [...new Set([...misplaced, ...oddlySpelt].map(stemOf))],
      contentDigest: body.contentDigest,
    }
    return { value: args.value, text: args.text, original }
  })
}

function refuseRawFields(tool: ToolSpec, { names }: Shape): void {
  const inRoute = partsOf(tool).placeholders.map(({ name }) => name)
  if ([...names].every((name) => name === 'body' || inRoute.includes(name))) return
  refuse(
    "A server could read this body as a form, in place of the query's arguments. Send it with its real Content-Type, such as application/octet-stream.",
  )
}
