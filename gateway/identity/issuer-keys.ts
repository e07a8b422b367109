import { createRemoteJWKSet, type JWTVerifyGetKey } from 'jose'
import type { IssuerSpec } from '../model/bundle-source.ts'

const FETCH_TIMEOUT_MS = 5000
/** An unknown key id fetches the keys again, at most this often. */
const REFETCH_AFTER_MS = 1000
/** How long a key that the issuer has withdrawn can go on being accepted. */
const KEYS_MAX_AGE_MS = 300_000

async function discoverJwksUrl(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`
  const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS), redirect: 'error' })
  if (!response.ok) throw new Error(`${url} answered ${response.status}`)
  const document = (await response.json()) as { issuer?: unknown; jwks_uri?: unknown }
  if (document.issuer !== issuer) throw new Error(`${url} describes another issuer`)
  if (typeof document.jwks_uri !== 'string') throw new Error(`${url} has no jwks_uri`)
  return document.jwks_uri
}

async function openKeys({ issuer, jwksUrl }: IssuerSpec): Promise<JWTVerifyGetKey> {
  return createRemoteJWKSet(new URL(jwksUrl ?? (await discoverJwksUrl(issuer))), {
    timeoutDuration: FETCH_TIMEOUT_MS,
    cooldownDuration: REFETCH_AFTER_MS,
    cacheMaxAge: KEYS_MAX_AGE_MS,
  })
}

/** Each configured issuer's signing keys, kept across reloads. */
export class IssuerKeys {
  readonly #byIssuer = new Map<string, Promise<JWTVerifyGetKey>>()

  of(issuer: IssuerSpec): Promise<JWTVerifyGetKey> {
    const name = issuer.jwksUrl ?? issuer.issuer
    let keys = this.#byIssuer.get(name)
    if (keys === undefined) {
      keys = openKeys(issuer)
      this.#byIssuer.set(name, keys)
      keys.catch(() => setTimeout(() => this.#byIssuer.delete(name), REFETCH_AFTER_MS).unref())
    }
    return keys
  }
}
