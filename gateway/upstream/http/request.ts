// The request for a call: the original one if it still stands, or else one built from the arguments.

import { writeForm, writeQuery } from '../../arguments/form.ts'
import { shapeOf } from '../../arguments/shape.ts'
import {
  isNumeric,
  kindOf,
  orRefusal,
  plainDigits,
  refuse,
  setKey,
  theArgument,
} from '../../arguments/values.ts'
import { named, type Route, type ToolSpec } from '../../model/bundle-source.ts'
import type { Args, JsonObject, JsonValue } from '../../model/json.ts'
import type { OriginalRequest } from '../../model/original-request.ts'
import { Refusal } from '../../model/refusal.ts'
import {
  hasBody,
  PLACEHOLDER,
  type Placeholder,
  placeholdersIn,
  placeOf,
  splitQuery,
} from '../../model/route.ts'
import { asFields, type Content, contentOf, jsonTypeOf } from './request-body.ts'

export interface HttpRequest extends Content {
  readonly method: string
  /** With the query. */
  readonly path: string
}

/** Servers hang up on a longer one, which would leave the call in doubt. */
const MAX_PATH_LENGTH = 16_000

/** With one of these in a query or a body, some servers take the request for one of the method that it names. */
const METHOD_OVERRIDES = new Set(['_method', '$httpmethod', 'x-http-method', 'x-http-method-override'])
const METHOD = /^\s*(?:get|head|post|put|patch|delete|options|merge|link|unlink)\s*$/i

/** A route under an upstream's URL, taken apart once. */
export class RouteTemplate {
  readonly #method: string
  readonly #basePath: string
  /** Escaped, before, between and after the placeholders. */
  readonly #texts: readonly string[]
  readonly #placeholders: readonly Placeholder[]
  readonly #placed: ReadonlySet<string>
  /** In lower case: the names in any query that the route or the URL has already. */
  readonly #fixedQuery: ReadonlySet<string>

  constructor(base: URL, route: Route) {
    const [path, routeQuery] = splitQuery(route.path)
    const query = joinQuery(base.search.slice(1), routeQuery)
    this.#method = route.method
    this.#basePath = base.pathname.replace(/\/+$/, '')
    const whole = withQuery(this.#basePath + path, query)
    this.#texts = whole
      .split(PLACEHOLDER)
      .filter((_, at) => at % 2 === 0)
      .map((text) => text.replace(/[^\x21-\x7e]|#/gu, encodeURIComponent))
    this.#placeholders = placeholdersIn(whole)
    this.#placed = new Set(this.#placeholders.map(({ name }) => name))
    this.#fixedQuery = new Set([...new URLSearchParams(query.toLowerCase()).keys()])
  }

  forCall(tool: ToolSpec, args: Args): HttpRequest | Refusal {
    return orRefusal(() => {
      // Also for an original request, whose path arguments must pass the same checks.
      const path = this.#fill(args.value)
      if (this.#fixedQuery.size > 0) this.#checkFixedQuery(args)
      checkMethod(tool, args)
      const { original } = args
      return original?.route === undefined ? this.#built(tool, args, path) : this.#asSent(original, path)
    })
  }

  /** A probe is sent only what its route names. */
  forProbe(callId: string, args: Args): HttpRequest | Refusal {
    return orRefusal(() => this.#request(this.#fill({ ...args.value, call: callId }), {}))
  }

  #checkFixedQuery({ value }: Args): void {
    const name = Object.keys(value).find(
      (key) => !this.#placed.has(key) && this.#fixedQuery.has(key.toLowerCase()),
    )
    if (name !== undefined) refuse(`${theArgument([name])} cannot be given: the route's own query sets it.`)
  }

  #asSent({ target, contentType, body, bytes }: OriginalRequest, filled: string): HttpRequest {
    const content = { contentType, body: body.length === 0 ? undefined : (bytes ?? body) }
    if (this.#fixedQuery.size === 0) return this.#request(this.#basePath + target, content)
    const [path, query] = splitQuery(target)
    const sent = new URLSearchParams(query)
    const missing = splitQuery(filled)[1]
      .split('&')
      .filter((field) => [...new URLSearchParams(field).keys()].some((name) => !sent.has(name)))
    return this.#request(withQuery(this.#basePath + path, joinQuery(...missing, query)), content)
  }

  #built(tool: ToolSpec, args: Args, path: string): HttpRequest {
    const isAllBody = this.#placed.size + this.#fixedQuery.size + tool.query.length === 0
    if (isAllBody && tool.encoding === 'json' && hasBody(tool) && args.value.body === undefined) {
      return this.#request(path, { contentType: jsonTypeOf(args), body: args.text })
    }
    const places = { query: {} as JsonObject, body: {} as JsonObject }
    let hasQuery = false
    for (const name in args.value) {
      if (this.#placed.has(name)) continue
      const place = placeOf(tool, name)
      hasQuery ||= place === 'query'
      setKey(places[place], name, args.value[name] as JsonValue)
    }
    const search = hasQuery ? (tool.encoding === 'form' ? writeForm : writeQuery)(asFields(places.query)) : ''
    return this.#request(withQuery(path, search), hasBody(tool) ? contentOf(tool, places.body, args) : {})
  }

  #fill(values: JsonObject): string {
    let path = this.#texts[0] as string
    for (let at = 0; at < this.#placeholders.length; at++) {
      const { name, takesSegments } = this.#placeholders[at] as Placeholder
      const value = named(values, name) ?? null
      path += takesSegments && typeof value === 'string' ? segmentsOf(name, value) : segmentOf(name, value)
      path += this.#texts[at + 1]
    }
    return path
  }

  #request(path: string, { contentType, body }: Content): HttpRequest {
    if (path.length <= MAX_PATH_LENGTH) return { method: this.#method, path, contentType, body }
    throw new Refusal('too_large', `The arguments make a URL of more than ${MAX_PATH_LENGTH} characters.`)
  }
}

/** Or a call could reach an operation that the rules forbid, or that is no tool at all. */
function checkMethod({ input }: ToolSpec, { value }: Args): void {
  for (const name in value) {
    if (!/^[_$x]/i.test(name) || !METHOD_OVERRIDES.has(name.toLowerCase())) continue
    const namesMethod = [value[name]].flat().some((text) => typeof text === 'string' && METHOD.test(text))
    if (!namesMethod || shapeOf(input).names.has(name)) continue
    refuse(
      `${theArgument([name])} would change the request's method on some servers, and the tool does not declare it.`,
    )
  }
}

function joinQuery(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('&')
}

function withQuery(path: string, query: string): string {
  return query === '' ? path : `${path}${path.includes('?') ? '&' : '?'}${query}`
}

/** Servers on Windows decode a backslash, and take it for a slash. */
function segmentsOf(name: string, value: string): string {
  if (value.includes('\\') && value.split(/[\\/]/).includes('..'))
    refuse(`${theArgument([name])} goes in the path, so no part of it can be "..".`)
  return value
    .split('/')
    .map((segment) => segmentOf(name, segment))
    .join('/')
}

function segmentOf(name: string, value: JsonValue): string {
  if (isNumeric(value)) return plainDigits(value)
  if (typeof value !== 'object' && value !== '' && value !== '.' && value !== '..') {
    return encodeURIComponent(value)
  }
  const problem =
    value === null
      ? 'is required'
      : `cannot be ${typeof value === 'object' ? kindOf(value) : 'empty, "." or ".."'}`
  return refuse(`${theArgument([name])} goes in the path, so it ${problem}.`)
}
