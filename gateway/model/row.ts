// Calls and journal entries are stored as JSON arrays: field names would double their size.

import type { Credential } from './principal.ts'

/** Drops the absent fields from a row's end. Those left in the middle are written as `null`. */
export function row(fields: unknown[]): unknown[] {
  while (fields.length > 0 && fields[fields.length - 1] === undefined) fields.pop()
  return fields
}

export function unlessEmpty<T>(items: readonly T[] | undefined): readonly T[] | undefined {
  return items === undefined || items.length === 0 ? undefined : items
}

/** Makes a stored row's absent fields `undefined` again. */
export function fieldsOf<Fields extends unknown[]>(stored: unknown): Fields {
  const fields = stored as unknown[]
  for (let place = 0; place < fields.length; place++) if (fields[place] === null) fields[place] = undefined
  return fields as Fields
}

export type StoredCredential = string | Credential

/** Sealed attributes are kept only with a call that may yet be sent. */
export function packCredential(credential: Credential, maySend = false): StoredCredential {
  if (credential.kind === 'key') return credential.fingerprint
  const isKept = maySend || (credential.sealed ?? credential.sealedJwt) === undefined
  return isKept ? credential : { ...credential, sealed: undefined, sealedJwt: undefined }
}

export function unpackCredential(stored: StoredCredential): Credential {
  return typeof stored === 'string' ? { kind: 'key', fingerprint: stored } : stored
}
