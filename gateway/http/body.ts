// Reads a request's body as text: bounded, of a type that the route takes, and in UTF-8.

import { isAscii } from 'node:buffer'
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import { MIMEType } from 'node:util'
import { decodeUtf8, parseArgs } from '../arguments/json.ts'
import { compileInput } from '../arguments/schema.ts'
import { invalid } from '../arguments/values.ts'
import type { Limits } from '../config/config.ts'
import type { JsonSchema } from '../model/bundle-source.ts'
import { Refusal } from '../model/refusal.ts'

export type Encoding = 'json' | 'form'

const MEDIA_TYPES = { json: 'application/json', form: 'application/x-www-form-urlencoded' } as const
const UTF8_NAMES = new Set(['utf-8', 'utf8'])
/** Some clients name these by habit. They agree with UTF-8 for as long as the text is ASCII. */
const ASCII_SUPERSETS = new Set(['us-ascii', 'ascii', 'iso-8859-1', 'latin1', 'windows-1252'])
const BOM = 0xfeff

function unsupported(message: string): Refusal {
  return new Refusal('unsupported_media_type', message)
}

function tooLarge(maxBytes: number): Refusal {
  return new Refusal('too_large', `The body is larger than the limit of ${maxBytes} bytes.`)
}

function brokenOff(): Refusal {
  return invalid('The connection closed before the whole body had arrived.')
}

export function mediaTypeOf(header: string): MIMEType | undefined {
  try {
    return new MIMEType(header)
  } catch {
    return undefined
  }
}

function isOfEncoding({ essence, type, subtype }: MIMEType, encoding: Encoding): boolean {
  if (essence === MEDIA_TYPES[encoding]) return true
  return encoding === 'json' && type === 'application' && subtype.endsWith('+json')
}

function checkType(headers: IncomingHttpHeaders, encoding: Encoding, bytes: Buffer): Refusal | undefined {
  const coding = headers['content-encoding']
  if (coding !== undefined && coding.toLowerCase() !== 'identity') {
    return unsupported('Compressed bodies are not accepted. Send it without Content-Encoding.')
  }
  const header = headers['content-type']
  if (header === MEDIA_TYPES[encoding]) return undefined
  const type = header === undefined ? undefined : mediaTypeOf(header)
  if (type === undefined || !isOfEncoding(type, encoding)) {
    const sent = type === undefined ? '' : `, not ${type.essence.slice(0, 100)}`
    return unsupported(`Send the body with Content-Type: ${MEDIA_TYPES[encoding]}${sent}.`)
  }
  const charset = type.params.get('charset')?.toLowerCase() ?? 'utf-8'
  if (UTF8_NAMES.has(charset) || (ASCII_SUPERSETS.has(charset) && isAscii(bytes))) return undefined
  return unsupported(`Send the body in UTF-8, not ${charset.slice(0, 40)}.`)
}

function textOf(bytes: Buffer, headers: IncomingHttpHeaders, encoding: Encoding): string | Refusal {
  if (bytes.length === 0) return ''
  const refusal = checkType(headers, encoding, bytes)
  if (refusal !== undefined) return refusal
  // UTF-16 without a BOM can be valid UTF-8, with a zero in every other byte.
  if (bytes[0] === 0 || bytes[1] === 0) return invalid('The body is UTF-16 or binary. Send UTF-8.')
  const text = decodeUtf8(bytes)
  return typeof text === 'string' && text.charCodeAt(0) === BOM ? text.slice(1) : text
}

/** The body without a BOM. An empty body is `''`, whatever type it claims. Never rejects. */
export function readText(
  incoming: IncomingMessage,
  maxBytes: number,
  encoding: Encoding = 'json',
): Promise<string | Refusal> {
  const { headers } = incoming
  return new Promise((resolve) => {
    if (Number(headers['content-length']) > maxBytes) return resolve(tooLarge(maxBytes))
    if (incoming.destroyed) return resolve(brokenOff())
    const chunks: Buffer[] = []
    let size = 0
    const onData = (chunk: Buffer): void => {
      size += chunk.length
      chunks.push(chunk)
      if (size <= maxBytes) return
      chunks.length = 0
      incoming.off('data', onData)
      resolve(tooLarge(maxBytes))
    }
    incoming.on('data', onData)
    incoming.on('end', () => {
      resolve(textOf(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks), headers, encoding))
    })
    incoming.on('close', () => incoming.readableEnded || resolve(brokenOff()))
  })
}

/** Makes a reader of JSON bodies that fit `schema`, which must describe `T`. An empty body is `{}`. */
export function jsonBodyReader<T>(
  schema: JsonSchema,
): (incoming: IncomingMessage, limits: Limits) => Promise<T | Refusal> {
  let check: ReturnType<typeof compileInput> | undefined
  return async (incoming, limits) => {
    const text = await readText(incoming, limits.bodyBytes)
    const body = text instanceof Refusal ? text : parseArgs(text, limits.depth)
    if (body instanceof Refusal) return body
    check ??= compileInput(schema)
    return check(body.value) ?? (body.value as T)
  }
}
