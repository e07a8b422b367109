// A delegated token names its own record, and the tenant whose shard has it.

import { isName } from './names.ts'

const TOKEN = /^hgt_([0-9a-f]{24})([0-9a-f]{48})([\w-]{1,1200})$/

export const TOKEN_ID = /^t_[0-9a-f]{24}$/

export interface TokenText {
  readonly id: string
  readonly secret: string
  readonly tenant: string
}

export function newToken(tenant: string, hex: (digits: number) => string): TokenText {
  return { id: `t_${hex(24)}`, secret: hex(48), tenant }
}

export function writeToken({ id, secret, tenant }: TokenText): string {
  return `hgt_${id.slice(2)}${secret}${Buffer.from(tenant).toString('base64url')}`
}

export function parseToken(text: string): TokenText | undefined {
  const [, id, secret, encoded] = TOKEN.exec(text) ?? []
  if (id === undefined || secret === undefined || encoded === undefined) return undefined
  const token = { id: `t_${id}`, secret, tenant: Buffer.from(encoded, 'base64url').toString() }
  return isName(token.tenant) && writeToken(token) === text ? token : undefined
}
