import { expect, it } from 'vitest'
import { parseDuration } from './duration.ts'

it.each([
  ['500ms', 500],
  ['0s', 0],
  ['30s', 30_000],
  [' 5 m ', 300_000],
  ['1.5h', 5_400_000],
  ['30d', 2_592_000_000],
])('reads %j', (text, ms) => expect(parseDuration(text)).toBe(ms))

it.each(['', '30', '-1s', '1M', '1e3s', '1h30m', '1,5h', '99999d', `${'9'.repeat(400)}s`])(
  'refuses %j',
  (text) => expect(parseDuration(text)).toBeUndefined(),
)
