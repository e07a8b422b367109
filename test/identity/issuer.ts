import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { startUpstream } from '../support/upstream.ts'

async function newKey(kid) {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  return { kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg: 'ES256' } }
}

/** A local OpenID provider with one signing key at a time. */
export async function startIssuer() {
  let key = await newKey('first')
  const server = await startUpstream(({ path }) => ({
    body: path === '/keys' ? { keys: [key.jwk] } : { issuer: server.url, jwks_uri: `${server.url}/keys` },
  }))
  return {
    ...server,
    sign(claims) {
      const usual = { iss: server.url, aud: 'holdgate', exp: Math.floor(Date.now() / 1000) + 600 }
      return new SignJWT({ ...usual, ...claims })
        .setProtectedHeader({ alg: 'ES256', kid: key.kid })
        .sign(key.privateKey)
    },
    async rotate() {
      key = await newKey(`after-${key.kid}`)
    },
  }
}
