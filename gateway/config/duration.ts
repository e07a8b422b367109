const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const
const LONGEST_MS = 36_500 * UNIT_MS.d

export const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/

/** `500ms`, `30s`, `5m`, `1.5h` or `7d` in milliseconds. Undefined for anything else, or past 100 years. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit] = DURATION.exec(text.trim()) ?? []
  if (unit === undefined) return undefined
  const ms = Math.round(Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS])
  return ms <= LONGEST_MS ? ms : undefined
}
