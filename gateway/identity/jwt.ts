import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose'
import { LRUCache } from 'lru-cache'
import type { BundleSource } from '../model/bundle-source.ts'
import { digest } from '../model/digest.ts'
import type { Caller } from '../model/principal.ts'
import { Refusal } from '../model/refusal.ts'
import type { Log } from '../telemetry/log.ts'
import { BadClaim, profileFrom } from './claims.ts'
import { IssuerKeys } from './issuer-keys.ts'

const JWT = /^ey[\w-]+\.[\w-]+\.[\w-]*$/
/** For `nbf`, when the issuer's clock is ahead. Expiry is checked again, exactly, by the ledger's clock. */
const CLOCK_TOLERANCE_SECONDS = 30

export function isJwt(secret: string): boolean {
  return JWT.test(secret)
}

function refuse(cause: string): Refusal {
  return new Refusal('unauthenticated', `The token was refused: ${cause}.`)
}

export class JwtVerifier {
  readonly #keys = new IssuerKeys()
  readonly #log: Log
  /** A signature costs more than the rest of a call. */
  readonly #verified = new LRUCache<string, { source: BundleSource; caller: Caller }>({
    max: 10_000,
    ttl: 60_000,
  })

  constructor(log: Log) {
    this.#log = log
  }

  async verify(token: string, source: BundleSource, now: number): Promise<Caller | Refusal> {
    const known = this.#verified.get(digest(token))
    const caller = known?.source === source ? known.caller : await this.#verifyAfresh(token, source, now)
    if (caller instanceof Refusal) return caller
    if (caller !== known?.caller) this.#verified.set(digest(token), { source, caller })
    return now < (caller.expiresAt as number) ? caller : refuse('it has expired')
  }

  async #verifyAfresh(token: string, source: BundleSource, now: number): Promise<Caller | Refusal> {
    let unverified: JWTPayload
    try {
      unverified = decodeJwt(token)
    } catch {
      return refuse('it is not a well-formed JWT')
    }
    const candidates = source.issuers.filter(({ issuer }) => issuer === unverified.iss)
    const spec = candidates.find(({ audience }) => [unverified.aud].flat().includes(audience))
    if (spec === undefined) {
      return refuse(candidates.length > 0 ? 'it is for another audience' : 'its issuer is not trusted')
    }
    try {
      const { payload } = await jwtVerify(token, await this.#keys.of(spec), {
        issuer: spec.issuer,
        audience: spec.audience,
        requiredClaims: ['exp'],
        currentDate: new Date(now),
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      })
      const profile = profileFrom(payload, spec, source.agents)
      return {
        tenant: profile.tenant,
        agent: profile.id,
        user: profile.user,
        credential: { kind: 'jwt', issuer: spec.issuer, profile },
        chain: [],
        expiresAt: Math.min(Math.floor((payload.exp as number) * 1000), Number.MAX_SAFE_INTEGER),
      }
    } catch (error) {
      return this.#refusalFor(error, spec.issuer)
    }
  }

  #refusalFor(error: unknown, issuer: string): Refusal {
    if (error instanceof errors.JWTExpired) return refuse('it has expired')
    if (error instanceof BadClaim) return refuse(error.message)
    const isAboutKeys = ['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID']
    if (error instanceof errors.JOSEError && !isAboutKeys.includes(error.code)) return refuse(error.message)
    this.#log.warn({ issuer, cause: String(error) }, "Could not get an issuer's signing keys")
    // The token may well be good, and a 401 would tell its holder to give up.
    const message = `The token could not be checked: the signing keys of its issuer ${issuer} could not be fetched. Try again shortly.`
    return new Refusal('overloaded', message)
  }
}
