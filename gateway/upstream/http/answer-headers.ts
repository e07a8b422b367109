import { HOP_BY_HOP } from '../../config/header-names.ts'

export type ReceivedHeaders = Readonly<Record<string, string | string[] | undefined>>

const DROPPED = new Set([
  ...HOP_BY_HOP,
  ...['content-length', 'set-cookie', 'set-cookie2'],
  // They speak of the upstream's host, and a client would apply them to the gateway's.
  ...['alt-svc', 'strict-transport-security'],
  // Callers take these for the gateway's word on its own call.
  ...['holdgate-answer', 'idempotent-replayed'],
])
const OF_ENCODED_BYTES = new Set([
  'content-encoding',
  'content-md5',
  'content-digest',
  'repr-digest',
  'digest',
])

/** The headers of an upstream's answer that may be stored and passed on. */
export function answerHeaders(received: ReceivedHeaders, isDecoded: boolean): Record<string, string> {
  const { connection } = received
  const alsoHopByHop =
    connection === undefined || connection === 'keep-alive'
      ? undefined
      : String(connection)
          .toLowerCase()
          .split(/\s*,\s*/)
  const headers: Record<string, string> = {}
  for (const name in received) {
    if (DROPPED.has(name) || alsoHopByHop?.includes(name) || (isDecoded && OF_ENCODED_BYTES.has(name)))
      continue
    const value = received[name] ?? ''
    headers[name] = typeof value === 'string' ? value : value.join(', ')
  }
  return headers
}
