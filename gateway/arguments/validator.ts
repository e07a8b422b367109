// Ajv, set up to judge numbers by their digits. It sees doubles, so each keyword that a rounded number could
// mislead is replaced by one that looks at the value as it was written.

import { Ajv2020, type FuncKeywordDefinition } from 'ajv/dist/2020.js'
import { fullFormats } from 'ajv-formats/dist/formats.js'
import { isJsonObject, type JsonObject, type JsonValue, RawNumber } from '../model/json.ts'
import { canonicalJson } from './json.ts'
import { compilePattern } from './schema-keywords.ts'
import type { CleanSchema } from './schema-reader.ts'
import { exact, setKey } from './values.ts'

type Numeric = number | RawNumber
type Container = Record<string | number, JsonValue>
type Test = (written: JsonValue) => boolean
interface Place {
  readonly parentData?: object
  readonly parentDataProperty?: string | number
}

const originals = new WeakMap<object, JsonValue>()

/** A copy for Ajv, in which each RawNumber is the nearest double. */
export function withDoubles(value: JsonValue): JsonValue {
  if (value instanceof RawNumber) return Number(value.text)
  if (typeof value !== 'object' || value === null) return value
  const copy = Array.isArray(value) ? value.map(withDoubles) : {}
  if (isJsonObject(value)) {
    for (const [key, member] of Object.entries(value)) setKey(copy as JsonObject, key, withDoubles(member))
  }
  originals.set(copy, value)
  return copy
}

function asWritten(data: JsonValue, place: Place | undefined): JsonValue {
  if (typeof data === 'object' && data !== null) return originals.get(data) ?? data
  if (typeof data !== 'number' || place?.parentData === undefined) return data
  const parent = originals.get(place.parentData) as Container | undefined
  return parent?.[place.parentDataProperty ?? ''] ?? data
}

function exactKeyword<Setting>(
  keyword: string,
  type: 'number' | 'array' | undefined,
  makeTest: (setting: Setting) => Test,
): FuncKeywordDefinition {
  return {
    keyword,
    type,
    errors: false,
    compile(setting) {
      const test = makeTest(setting)
      return (data: JsonValue, place?: Place) => test(asWritten(data, place))
    },
  }
}

function bound(keyword: string, holds: (order: number) => boolean): FuncKeywordDefinition {
  return exactKeyword<number>(keyword, 'number', (limit) => (value) => {
    return holds(typeof value === 'number' ? value - limit : exact(value as RawNumber).cmp(limit))
  })
}

function isMultiple(value: Numeric, of: number): boolean {
  if (Number.isSafeInteger(value) && Number.isSafeInteger(of)) return Number(value) % of === 0
  return exact(value).mod(of).eq(0)
}

const EXACT_KEYWORDS = [
  bound('minimum', (order) => order >= 0),
  bound('maximum', (order) => order <= 0),
  bound('exclusiveMinimum', (order) => order > 0),
  bound('exclusiveMaximum', (order) => order < 0),
  exactKeyword<number>('multipleOf', 'number', (of) => (value) => isMultiple(value as Numeric, of)),
  exactKeyword<true>(
    'whole',
    'number',
    () => (value) => typeof value === 'number' || isMultiple(value as RawNumber, 1),
  ),
  exactKeyword<JsonValue[]>('enum', undefined, (values) => {
    const allowed = new Set(values.map(canonicalJson))
    return (value) => allowed.has(canonicalJson(value))
  }),
  exactKeyword<boolean>('uniqueItems', 'array', (isWanted) => (value) => {
    const items = value as JsonValue[]
    return !isWanted || new Set(items.map(canonicalJson)).size === items.length
  }),
]

/**
 * Absolute and normalized, so that a rule's `like "/repo/out/*"` means what it seems to. One closing slash is
 * fine. Backslashes are refused because they separate folders on Windows.
 */
function isNormalPath(path: string): boolean {
  return /^(?:[A-Za-z]:)?\//.test(path) && !/\/\/|\/\.\.?(?:\/|$)|[\\\p{Cc}]/u.test(path)
}

// The library's own `url` pattern backtracks badly on long text.
const FORMATS = { ...fullFormats, path: isNormalPath, url: (text: string): boolean => URL.canParse(text) }

/** One instance for each tool, so that all it generated is freed with the bundle. */
export function createAjv({ targets }: CleanSchema): Ajv2020 {
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    strict: false,
    logger: false,
    verbose: true,
    ownProperties: true,
    inlineRefs: false,
    formats: FORMATS,
    code: { regExp: Object.assign((pattern: string) => compilePattern(pattern), { code: 'compilePattern' }) },
  })
  for (const definition of EXACT_KEYWORDS)
    ajv.removeKeyword(String(definition.keyword)).addKeyword(definition)
  for (const [key, schema] of targets)
    ajv.addSchema(typeof schema === 'boolean' ? { allOf: [schema] } : schema, key)
  return ajv
}
