import { closest, distance } from 'fastest-levenshtein'

/** "Did you mean …?" for a near miss, or else a short list of what exists. */
export function suggest(written: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined
  const typed = written.slice(0, 128).toLowerCase()
  const lowered = known.map((name) => name.toLowerCase())
  const nearest = closest(typed, lowered)
  if (distance(typed, nearest) <= Math.max(2, Math.floor(nearest.length / 3))) {
    return `Did you mean "${known[lowered.indexOf(nearest)]}"?`
  }
  return known.length <= 16 ? `Use one of: ${known.join(', ')}.` : undefined
}
