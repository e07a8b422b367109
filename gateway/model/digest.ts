import { hash } from 'node:crypto'

export function sha256(text: string): string {
  return hash('sha256', text, 'hex')
}

/** 132 bits: short enough for keys, and still out of reach of a search for collisions. */
export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 22)
}
