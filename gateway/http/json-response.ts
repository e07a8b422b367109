import { writeJson } from '../arguments/json.ts'
import type { JsonValue } from '../model/json.ts'
import type { HeaderMap } from './problem.ts'

/** As `JSON.stringify` for plain data, but a RawNumber keeps its digits. */
export function jsonText(value: object): string {
  return writeJson(value as JsonValue)
}

export function jsonResponse(value: object, status = 200, headers?: Readonly<HeaderMap>): Response {
  return new Response(jsonText(value), {
    status,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers },
  })
}
