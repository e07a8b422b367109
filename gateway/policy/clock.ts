// `context.time`, and how long each of its fields stays the same.

import { calendarSpan, type Span, wallClock } from '../model/windows.ts'

export const SECOND_MS = 1000

interface LocalTime {
  readonly hour: number
  readonly minute: number
  readonly weekday: number
}

export type ClockField = keyof LocalTime

const FIELD_UNITS = { hour: 'hour', minute: 'minute', weekday: 'day' } as const

/** Asking Intl is slow, so each zone's answer is kept for its minute. */
const latest = new Map<string, { span: Span; time: LocalTime }>()

export function wholeSecond(at: number): number {
  return Math.floor(at / SECOND_MS) * SECOND_MS
}

export function localTime(at: number, timezone: string): LocalTime {
  const known = latest.get(timezone)
  if (known !== undefined && known.span.from <= at && at < known.span.until) return known.time
  const clock = wallClock(at, timezone)
  const time = { hour: clock.getUTCHours(), minute: clock.getUTCMinutes(), weekday: clock.getUTCDay() || 7 }
  latest.set(timezone, { span: calendarSpan(at, 'minute', timezone), time })
  return time
}

export function spanOfField(field: ClockField, at: number, timezone: string): Span {
  return calendarSpan(at, FIELD_UNITS[field], timezone)
}
