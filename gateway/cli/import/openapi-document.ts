// An OpenAPI description on disk, with the files that its references lead to.

import { isUtf8 } from 'node:buffer'
import { readFileSync, statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { unescape as unescapeUrl } from 'node:querystring'
import { parse } from 'yaml'
import { EXIT_USAGE, Failure } from '../failure.ts'

export type Part = Record<string, unknown>

/** Why one operation, or one of its parameters, cannot be imported. */
export class Unsupported extends Error {}

const MAX_FILE_BYTES = 128 * 1024 * 1024
const URL_SCHEME = /^[a-z][a-z0-9+.-]+:/i

export function isPart(value: unknown): value is Part {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function partOf(value: unknown): Part {
  return isPart(value) ? value : {}
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

/** YAML reads an unquoted `2024` as a number, where OpenAPI wants text. */
export function textOf(value: unknown): string | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined
  return String(value).replaceAll('\r\n', '\n').trim() || undefined
}

/** PowerShell's `>` saves a download as UTF-16. */
function decode(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2)
  if (mark === 'fffe' || mark === 'feff')
    return new TextDecoder(mark === 'fffe' ? 'utf-16le' : 'utf-16be').decode(bytes)
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error('it is not UTF-8 text. Save it as UTF-8.')
  return new TextDecoder().decode(bytes)
}

function readData(file: string): unknown {
  const stats = statSync(file)
  if (stats.isDirectory()) throw new Error('it is a folder.')
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes.`)
  const text = decode(readFileSync(file))
  try {
    return JSON.parse(text)
  } catch {
    // YAML takes in JSON too, and its errors have a line.
    return parse(text.replace(/\r\n?/g, '\n'), { merge: true, logLevel: 'error', maxAliasCount: 100_000 })
  }
}

function causeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException
  return code === 'ENOENT' ? 'there is no such file.' : (message.split('\n')[0] ?? '').replace(/:$/, '.')
}

function checkVersion(root: unknown, file: string): Part {
  const { openapi, swagger } = partOf(root)
  const version = textOf(openapi ?? swagger)
  if (isPart(root) && /^3(?:$|\.[01](?:$|\.))/.test(version ?? '')) return root
  const problem =
    version === undefined
      ? 'is not an OpenAPI description: it has no "openapi" key.'
      : `is version ${version}. Convert it to OpenAPI 3.0 or 3.1 first.`
  throw new Failure(`${file} ${problem}`, EXIT_USAGE)
}

export class OpenApiDocument {
  readonly root: Part
  readonly #files = new Map<string, unknown>()
  /** The file that each `$ref` stands in, which it is relative to. */
  readonly #origins = new WeakMap<object, string>()

  constructor(file: string) {
    if (/^https?:/i.test(file))
      throw new Failure(`Download ${file} first, and give the file's name.`, EXIT_USAGE)
    let root: unknown
    try {
      root = this.#load(resolve(file))
    } catch (error) {
      throw new Failure(`Cannot read ${file}: ${causeOf(error)}`, EXIT_USAGE)
    }
    this.root = checkVersion(root, file)
  }

  /** What the `$ref` of `holder` points to. */
  target(holder: Part): unknown {
    const reference = String(holder.$ref)
    const [address = '', pointer = ''] = reference.split('#')
    if (URL_SCHEME.test(address)) {
      throw new Unsupported(
        `${reference} is a URL, and is not fetched. Save it beside the file, and refer to that.`,
      )
    }
    const origin = this.#origins.get(holder) ?? ''
    let target: unknown
    try {
      target = this.#load(address === '' ? origin : resolve(dirname(origin), unescapeUrl(address)))
    } catch (error) {
      throw new Unsupported(`${address} cannot be read: ${causeOf(error)}`)
    }
    if (/^[^/]/.test(pointer)) throw new Unsupported(`${reference} names an anchor. Use a JSON pointer.`)
    for (const escaped of pointer.split('/').slice(1)) {
      const key = unescapeUrl(escaped).replaceAll('~1', '/').replaceAll('~0', '~')
      const has = typeof target === 'object' && target !== null && Object.hasOwn(target, key)
      if (!has) throw new Unsupported(`${reference} does not exist.`)
      target = (target as Part)[key]
    }
    return target
  }

  /** `value` with its references followed. What stands beside a `$ref` wins over its target. */
  follow(value: unknown): Part {
    const seen = new Set<Part>()
    let followed: Part = {}
    for (let part = partOf(value); !seen.has(part); part = partOf(this.target(part))) {
      const { $ref, ...own } = part
      followed = { ...own, ...followed }
      if (typeof $ref !== 'string') return followed
      seen.add(part)
    }
    throw new Unsupported(`${partOf(value).$ref} leads to a loop of references.`)
  }

  #load(file: string): unknown {
    if (this.#files.has(file)) return this.#files.get(file)
    const data = readData(file)
    // A set grows while it is walked, and takes each of YAML's aliases once.
    const nodes = new Set([data])
    for (const node of nodes) {
      if (isPart(node) && typeof node.$ref === 'string') this.#origins.set(node, file)
      for (const child of Object.values(node ?? {})) if (typeof child === 'object') nodes.add(child)
    }
    this.#files.set(file, data)
    return data
  }
}
