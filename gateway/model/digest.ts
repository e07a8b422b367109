import { type Hash, hash } from 'node:crypto'

export function sha256(text: string): string {
  return hash('sha256', text, 'hex')
}

/** 132 bits: short enough for keys, and still out of reach of a search for collisions. */
const DIGEST_LENGTH = 22

export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, DIGEST_LENGTH)
}

/** The same, of what a SHA-256 was given in parts. */
export function digestOf(parts: Hash): string {
  return parts.digest('base64url').slice(0, DIGEST_LENGTH)
}
