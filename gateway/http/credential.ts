import type { IncomingHttpHeaders } from 'node:http'

const BEARER = /^bearer[ \t]+(\S.*)$/i

/** Node joins a repeated header into one string; only `set-cookie` stays a list. */
export function headerOf(headers: IncomingHttpHeaders, name: string): string | undefined {
  const value = headers[name]
  return typeof value === 'string' ? value : undefined
}

/** The key or token in `Authorization: Bearer …`, or else in `X-Api-Key`. */
export function credentialOf(headers: IncomingHttpHeaders): string | undefined {
  const bearer = headers.authorization === undefined ? undefined : BEARER.exec(headers.authorization)?.[1]
  return bearer ?? (headerOf(headers, 'x-api-key') || undefined)
}
