import { randomBytes } from 'node:crypto'

const POOL_BYTES = 2048
let pool = ''
let taken = 0

/** Secure random hex for ids. Drawn in bulk, because each call needs several. */
export function randomHex(digits: number): string {
  if (taken + digits > pool.length) {
    pool = randomBytes(POOL_BYTES).toString('hex')
    taken = 0
  }
  taken += digits
  return pool.slice(taken - digits, taken)
}
