// The key of a meter or a fact: one text for each entry of its `per`.

import { canonicalJson } from '../arguments/json.ts'
import type { JsonValue } from '../model/json.ts'
import { normalKey } from '../model/keys.ts'
import { Refusal } from '../model/refusal.ts'

/** The number 42 and the text "42" are one key, as they are one account to an upstream. */
export function keyText(value: JsonValue): string {
  return typeof value === 'string' ? value : canonicalJson(value)
}

/** A key that a caller or an operator spelt out. */
export function givenKey(
  name: string,
  per: readonly string[],
  key: readonly JsonValue[],
): readonly string[] | Refusal {
  if (key.length === per.length && !key.includes(null)) return normalKey(key.map(keyText))
  const wanted = per.length === 0 ? 'an empty list' : `a list with a value for each of ${per.join(', ')}`
  return new Refusal('invalid_arguments', `The key of ${name} must be ${wanted}.`)
}
