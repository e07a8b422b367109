// The arguments in a proxied request's body, for each encoding.

import { createHash } from 'node:crypto'
import { takesBareBody } from '../arguments/body-shape.ts'
import { type Field, fieldsIn, keysOf, Typed, typeFields } from '../arguments/form.ts'
import { argsOf, parseArgs, parseJson } from '../arguments/json.ts'
import { MEDIA_TYPES, readParameterized } from '../arguments/media-type.ts'
import { FILE_KEYS, type Part, readParts } from '../arguments/multipart.ts'
import { type Shape, shapeOf } from '../arguments/shape.ts'
import { accepted, kindOf, quote, refuse } from '../arguments/values.ts'
import type { ToolSpec } from '../model/bundle-source.ts'
import { digestOf } from '../model/digest.ts'
import type { Args } from '../model/json.ts'
import { Refusal } from '../model/refusal.ts'

export interface SentBody {
  readonly contentType: string | undefined
  /** Text for JSON and forms. */
  readonly body: string | Buffer
}

export interface ReadBody {
  readonly args: Args
  /** Absent unless the arguments were read from text that has no types. */
  readonly fields?: readonly Field[] | undefined
  /** The one to send on. */
  readonly contentType: string | undefined
  readonly contentDigest?: string | undefined
}

/** Some servers choose a parser by searching the whole Content-Type for a word. These would choose another. */
const OTHER_PARSERS = {
  json: /urlencoded|multipart|form-data/i,
  form: /json|xml|multipart/i,
  multipart: /urlencoded|application\/json/i,
  raw: /urlencoded|form-data/i,
}

/** Throws a Refusal. */
export function readBody(tool: ToolSpec, { contentType, body }: SentBody, maxDepth: number): ReadBody {
  const isMisleading = tool.encoding !== 'raw' && namesOtherParser(tool, contentType)
  const type = isMisleading ? undefined : readParameterized(contentType ?? '')
  if (typeof body !== 'string' && body.length > 0) {
    if (tool.encoding === 'multipart' && type?.value === MEDIA_TYPES.multipart) {
      return { ...multipartBody(readParts(body, contentType), tool, maxDepth), contentType }
    }
    if (tool.encoding === 'multipart' || (contentType !== undefined && type === undefined)) {
      const wanted =
        tool.encoding === 'raw' ? 'one well-formed media type' : 'multipart/form-data; boundary=…'
      const message = `Send the body with Content-Type: ${wanted}, not ${quote(contentType ?? '')}.`
      throw new Refusal('unsupported_media_type', message)
    }
  }
  if (tool.encoding === 'raw') {
    const args = argsOf({ body: { content_type: type?.value ?? MEDIA_TYPES.raw, size: body.length } })
    return { args, contentType: type && contentType, contentDigest: contentDigestOf([body]) }
  }
  if (body.length === 0) return { args: argsOf({}), contentType: type && contentType }

  const text = body.toString()
  const isForm = tool.encoding === 'form'
  // The text was read as UTF-8, and its escapes would be other letters under another charset.
  const isMislabelled =
    isForm && !/^utf-?8$/i.test(type?.parameters.get('charset') ?? 'utf-8') && /%[89a-f]/i.test(text)
  const label = type === undefined || isMislabelled ? MEDIA_TYPES[tool.encoding] : contentType
  if (!isForm) return { args: jsonArgs(text, tool, maxDepth), contentType: label }
  const fields = fieldsIn(text)
  return { args: argsOf(typeFields(fields, tool.input, maxDepth)), fields, contentType: label }
}

function jsonArgs(text: string, tool: ToolSpec, maxDepth: number): Args {
  if (isBlank(text) || isObject(text)) return accepted(parseArgs(text, maxDepth))
  const value = accepted(parseJson(text, maxDepth))
  return takesBareBody(tool)
    ? argsOf({ body: value })
    : refuse(`The body must be a JSON object, not ${kindOf(value)}.`)
}

export function isObject(json: string): boolean {
  return /^\s*\{/.test(json)
}

export function isBlank(text: string): boolean {
  return /^[ \t\r\n]*$/.test(text)
}

function multipartBody(
  parts: readonly Part[],
  tool: ToolSpec,
  maxDepth: number,
): Omit<ReadBody, 'contentType'> {
  const fields = parts.map((part) => fieldOf(part, shapeOf(tool.input), maxDepth))
  const files = parts.filter(({ file }) => file !== undefined)
  return {
    args: argsOf(typeFields(fields, tool.input, maxDepth)),
    fields,
    contentDigest: contentDigestOf(files.map(({ content }) => content)),
  }
}

function fieldOf({ name, file, content }: Part, root: Shape, maxDepth: number): Field {
  if (file !== undefined) return [name, new Typed(file)]
  const isFile = (place: Shape): boolean =>
    [place, place.item(0)].some(({ names }) => FILE_KEYS.every((key) => names.has(key)))
  const notAFile = (): never => refuse(`Part ${quote(name)} must be a file, with a filename.`)
  let shape = root
  for (const key of keysOf(name, maxDepth)) {
    const isIndex = /^\d*$/.test(key) && shape.types.has('array')
    // Or text could describe a file that was never sent.
    if (!isIndex && isFile(shape)) notAFile()
    shape = isIndex ? shape.item(Number(key)) : shape.property(key)
  }
  const text = content.toString()
  // OpenAPI's default for an object in a multipart body.
  const isJson = !shape.mayBe('string') && /^\s*[[{]/.test(text) && !shape.item(0).types.has('string')
  if (isJson && isFile(shape)) notAFile()
  return [name, isJson ? new Typed(accepted(parseJson(text, maxDepth))) : text]
}

function contentDigestOf(contents: readonly (string | Buffer)[]): string {
  const hash = createHash('sha256')
  for (const content of contents) hash.update(`${content.length}:`).update(content)
  return digestOf(hash)
}

/** Whether an upstream might read the body in another encoding than the tool's, such as a raw one as fields. */
export function namesOtherParser({ encoding }: ToolSpec, contentType = ''): boolean {
  return OTHER_PARSERS[encoding].test(contentType)
}
