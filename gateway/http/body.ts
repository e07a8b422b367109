// Reads a request's body: bounded, and as text only in UTF-8 and of a type that the route takes.

import { isAscii } from 'node:buffer'
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import { MIMEType } from 'node:util'
import { decodeUtf8, parseArgs } from '../arguments/json.ts'
import { encodingOf, MEDIA_TYPES } from '../arguments/media-type.ts'
import { compileInput } from '../arguments/schema.ts'
import { invalid } from '../arguments/values.ts'
import type { Limits } from '../config/config.ts'
import type { Share } from '../gate/in-flight.ts'
import { type JsonSchema, named, type ToolSpec } from '../model/bundle-source.ts'
import { ENCODED_AGAIN_FROM, type OriginalRequest } from '../model/original-request.ts'
import { Refusal } from '../model/refusal.ts'
import { inTurn } from '../network/large-bodies.ts'

type TextEncoding = 'json' | 'form'

const BOM_START = 0xef
const UTF8_NAMES = new Set(['utf-8', 'utf8'])
/** Some clients name these by habit. They agree with UTF-8 for as long as the text is ASCII. */
const ASCII_SUPERSETS = new Set(['us-ascii', 'ascii', 'iso-8859-1', 'latin1', 'windows-1252'])

function unsupported(message: string): Refusal {
  return new Refusal('unsupported_media_type', message)
}

export interface BodyLimit {
  readonly bytes: number
  /** The key that sets it, if one does. */
  readonly setting?: string | undefined
}

/** For the tools of this upstream, or for a request that is for no tool. */
export function bodyLimitOf({ bodyBytes, bodyBytesOf }: Limits, upstream = ''): BodyLimit {
  const own = named(bodyBytesOf, upstream)
  return own === undefined
    ? { bytes: bodyBytes, setting: 'limits.body' }
    : { bytes: own, setting: `upstreams.${upstream}.body_limit` }
}

export function tooLarge({ bytes, setting }: BodyLimit): Refusal {
  const source = setting === undefined ? '' : `, which ${setting} sets`
  return new Refusal('too_large', `The body is larger than the limit of ${bytes} bytes${source}.`)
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

function checkType(headers: IncomingHttpHeaders, encoding: TextEncoding, bytes: Buffer): Refusal | undefined {
  const header = headers['content-type']
  if (header === MEDIA_TYPES[encoding]) return undefined
  const type = header === undefined ? undefined : mediaTypeOf(header)
  if (type === undefined || encodingOf(type.essence) !== encoding) {
    const sent = type === undefined ? '' : `, not ${type.essence.slice(0, 100)}`
    return unsupported(`Send the body with Content-Type: ${MEDIA_TYPES[encoding]}${sent}.`)
  }
  const charset = type.params.get('charset')?.toLowerCase() ?? 'utf-8'
  if (UTF8_NAMES.has(charset) || (ASCII_SUPERSETS.has(charset) && isAscii(bytes))) return undefined
  return unsupported(`Send the body in UTF-8, not ${charset.slice(0, 40)}.`)
}

function textOf({ headers }: IncomingMessage, encoding: TextEncoding, bytes: Buffer): string | Refusal {
  return bytes.length === 0 ? '' : (checkType(headers, encoding, bytes) ?? decodeUtf8(bytes))
}

/** JSON text without a BOM. An empty body is `''`, whatever type it claims. Never rejects. */
export function readText(
  incoming: IncomingMessage,
  limit: BodyLimit,
  share?: Share,
): Promise<string | Refusal> {
  return read(incoming, limit, share, (bytes) => textOf(incoming, 'json', bytes))
}

/** For a request that may be passed on as it is. Never rejects. */
export function readContent(
  incoming: IncomingMessage,
  limit: BodyLimit,
  share: Share,
  encoding: ToolSpec['encoding'],
): Promise<Pick<OriginalRequest, 'body' | 'bytes'> | Refusal> {
  return read(incoming, limit, share, (bytes) => {
    if (encoding !== 'json' && encoding !== 'form') return { body: bytes }
    const body = textOf(incoming, encoding, bytes)
    if (body instanceof Refusal) return body
    const isKept = encoding === 'json' && bytes.length < ENCODED_AGAIN_FROM && bytes[0] !== BOM_START
    return { body, bytes: isKept ? bytes : undefined }
  })
}

/** A body of unknown length is counted this much at a time. */
const COUNTED_AT_ONCE = 64 << 10

function read<T>(
  incoming: IncomingMessage,
  limit: BodyLimit,
  share: Share | undefined,
  decode: (bytes: Buffer) => T | Refusal,
): Promise<T | Refusal> {
  const { headers } = incoming
  const bodyOf = (bytes: Buffer): T | Refusal => {
    const coding = headers['content-encoding']
    return bytes.length > 0 && coding !== undefined && coding.toLowerCase() !== 'identity'
      ? unsupported('Compressed bodies are not accepted. Send it without Content-Encoding.')
      : decode(bytes)
  }
  return new Promise((resolve) => {
    let counted = Number(headers['content-length'] ?? 0)
    const obstacle = counted > limit.bytes ? tooLarge(limit) : share?.take(counted)
    if (obstacle !== undefined) return resolve(obstacle)
    if (incoming.destroyed) return resolve(brokenOff())
    // Most bodies came with their headers, and need no listeners.
    if (incoming.complete && incoming.readableLength < Math.min(limit.bytes, COUNTED_AT_ONCE))
      return resolve(bodyOf(incoming.read(COUNTED_AT_ONCE) ?? Buffer.alloc(0)))
    const chunks: Buffer[] = []
    let size = 0
    const onData = (chunk: Buffer): void => {
      size += chunk.length
      chunks.push(chunk)
      let refusal = size > limit.bytes ? tooLarge(limit) : undefined
      if (size - counted >= COUNTED_AT_ONCE) {
        refusal ??= share?.take(size - counted)
        counted = size
      }
      if (refusal === undefined) return
      chunks.length = 0
      incoming.off('data', onData)
      resolve(refusal)
    }
    // Reading is most of the work, so it too waits for connections that are yet to be accepted.
    if (counted < COUNTED_AT_ONCE) incoming.on('data', onData)
    else inTurn(counted, () => incoming.on('data', onData))
    incoming.on('end', () => {
      const body = bodyOf(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks))
      // The request outlives its reading, and its listeners would keep the chunks alive.
      chunks.length = 0
      if (size < COUNTED_AT_ONCE) resolve(body)
      else inTurn(size, () => resolve(body))
    })
    incoming.on('close', () => incoming.readableEnded || resolve(brokenOff()))
  })
}

/** Makes a reader of JSON bodies that fit `schema`, which must describe `T`. An empty body is `{}`. */
export function jsonBodyReader<T>(
  schema: JsonSchema,
): (incoming: IncomingMessage, limits: Limits, share: Share) => Promise<T | Refusal> {
  let check: ReturnType<typeof compileInput> | undefined
  return async (incoming, limits, share) => {
    const text = await readText(incoming, bodyLimitOf(limits), share)
    const body = text instanceof Refusal ? text : parseArgs(text, limits.depth)
    if (body instanceof Refusal) return body
    check ??= compileInput(schema)
    return check(body.value) ?? (body.value as T)
  }
}
