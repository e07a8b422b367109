// The headers that an upstream is sent: its configured ones, and those of the caller's that it asks for.

import { principalField } from '../arguments/expression.ts'
import { LONE_SURROGATE, quote } from '../arguments/values.ts'
import type { HeaderConfig, UpstreamConfig } from '../config/config.ts'
import { GATEWAYS_OWN, NEVER_FORWARDED } from '../config/header-names.ts'
import { named } from '../model/bundle-source.ts'
import type { Principal } from '../model/principal.ts'
import { Refusal } from '../model/refusal.ts'

/** By lower-case name. */
export type HeaderValues = Readonly<Record<string, string>>

export interface UpstreamHeaders {
  /** `forward_headers`, without those that are never forwarded or that are configured. */
  readonly forwardHeaders: readonly string[]
  /** The same object each time if nothing in it varies. */
  build(principal: Principal, forwarded: HeaderValues | undefined): HeaderValues | Refusal
  /** For each header that varies: the entry chosen and the principal's values in it, never the configured text. */
  choicesFor(principal: Principal): readonly unknown[]
}

type Fill = (principal: Principal) => string | Refusal

const TEMPLATE = /\{\s*principal\.([^{}\s]+)\s*\}/
const OF_PRINCIPAL = /^principal\./
const UNSENDABLE = /[^\t\x20-\x7e\x80-\xff]/
/** Receivers trim spaces and split at commas. Escaping `%` too keeps different texts different. */
const ESCAPED = /[^\x20-\x7e]|[%,]|^ | $/gu

/** Throws an Error on a header that could never be sent. Messages never hold a value: it may be a secret. */
export function compileHeaders(
  config: Pick<UpstreamConfig, 'name' | 'headers' | 'forwardHeaders'>,
): UpstreamHeaders {
  const fixed: Record<string, string> = {}
  const varying: [name: string, fill: Fill][] = []
  for (const [name, header] of Object.entries(config.headers)) {
    const label = `header "${name}" of upstream "${config.name}"`
    if (GATEWAYS_OWN.has(name)) throw new Error(`The ${label} is set by the gateway. Remove it.`)
    if (typeof header === 'string' && !TEMPLATE.test(header)) fixed[name] = sendable(header, label)
    else varying.push([name, compileHeader(header, label)])
  }
  const forwardHeaders = config.forwardHeaders
    .map((name) => name.toLowerCase())
    .filter((name) => !NEVER_FORWARDED.has(name) && !Object.hasOwn(config.headers, name))

  function build(principal: Principal, forwarded: HeaderValues | undefined): HeaderValues | Refusal {
    if (varying.length === 0 && forwarded === undefined) return fixed
    const headers = { ...fixed }
    for (const [name, fill] of varying) {
      const value = fill(principal)
      if (value instanceof Refusal) return value
      headers[name] = value
    }
    for (const name of forwardHeaders) {
      const value = forwarded && named(forwarded, name)
      if (value === undefined) continue
      if (UNSENDABLE.test(value)) {
        return new Refusal('invalid_arguments', `Header "${name}" has a character that HTTP cannot carry.`)
      }
      headers[name] = value
    }
    return headers
  }

  const varyingNames = varying.map(([name]) => name).sort()
  const choicesFor = (principal: Principal): unknown[] =>
    varyingNames.map((name) => [name, ...choiceOf(config.headers[name] as HeaderConfig, principal)])

  return { forwardHeaders, build, choicesFor }
}

function selectorOf(principal: Principal, field: string): string | undefined {
  const value = principalField(principal, field)
  return value === undefined || typeof value === 'object' ? undefined : String(value)
}

function choiceOf(header: HeaderConfig, principal: Principal): unknown[] {
  if (typeof header === 'string') {
    const fields = header.split(TEMPLATE).filter((_part, at) => at % 2 === 1)
    return fields.map((field) => principalField(principal, field))
  }
  const key = selectorOf(principal, header.by.replace(OF_PRINCIPAL, ''))
  const entry = key === undefined ? undefined : named(header.values, key)
  return [entry === undefined ? null : key, ...choiceOf(entry ?? header.default ?? '', principal)]
}

function compileHeader(header: HeaderConfig, label: string): Fill {
  if (typeof header === 'string') return compileTemplate(header, label)
  const field = header.by.replace(OF_PRINCIPAL, '')
  const choices = new Map(
    Object.entries(header.values).map(([key, text]) => [key, compileTemplate(text, label)]),
  )
  const otherwise = header.default === undefined ? undefined : compileTemplate(header.default, label)
  return (principal) => {
    const key = selectorOf(principal, field)
    const fill = (key === undefined ? undefined : choices.get(key)) ?? otherwise
    if (fill !== undefined) return fill(principal)
    if (key === undefined) return lacks(field, label)
    return new Refusal('denied', `The ${label} has no value for principal.${field} ${quote(key)}.`)
  }
}

function compileTemplate(template: string, label: string): Fill {
  // Text and field names alternate.
  const parts = sendable(template, label).split(TEMPLATE)
  return (principal) => {
    let filled = parts[0] as string
    for (let at = 1; at < parts.length; at += 2) {
      const field = parts[at] as string
      const value = principalField(principal, field) ?? ''
      if (value === '' || LONE_SURROGATE.test(String(value))) return lacks(field, label)
      const text = typeof value === 'object' ? value.map(escapeText).join(',') : escapeText(String(value))
      filled += text + parts[at + 1]
    }
    return filled
  }
}

function escapeText(text: string): string {
  return text.replace(ESCAPED, encodeURIComponent)
}

function lacks(field: string, label: string): Refusal {
  return new Refusal('denied', `The ${label} needs principal.${field}, and this agent has no usable value.`)
}

/** A secret that was read from a file often ends in a line break. */
function sendable(written: string, label: string): string {
  const text = written.trim()
  if (UNSENDABLE.test(text)) throw new Error(`The ${label} has a character that HTTP cannot carry.`)
  return text
}
