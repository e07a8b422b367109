import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { CALENDAR_UNITS, calendarSpan, rollingLeavesAt, wallClock } from './windows.ts'

const iso = (at: number) => new Date(at).toISOString().replace(':00.000', '')

describe('calendar windows', () => {
  it.each([
    ['day', 'Asia/Tokyo', '2026-03-01T14:59:58Z', '2026-02-28T15:00Z', '2026-03-01T15:00Z'],
    ['day', 'Asia/Tokyo', '2026-03-01T15:00:01Z', '2026-03-01T15:00Z', '2026-03-02T15:00Z'],
    ['day', 'Asia/Tokyo', '2026-03-02T00:00:00Z', '2026-03-01T15:00Z', '2026-03-02T15:00Z'],
    // 23 hours, then 25.
    ['day', 'Europe/Berlin', '2026-03-29T12:00:00Z', '2026-03-28T23:00Z', '2026-03-29T22:00Z'],
    ['day', 'Europe/Berlin', '2026-10-25T12:00:00Z', '2026-10-24T22:00Z', '2026-10-25T23:00Z'],
    // The clocks show 02:30 twice.
    ['hour', 'Europe/Berlin', '2026-10-25T00:30:00Z', '2026-10-25T00:00Z', '2026-10-25T01:00Z'],
    ['hour', 'Europe/Berlin', '2026-10-25T01:30:00Z', '2026-10-25T01:00Z', '2026-10-25T02:00Z'],
    ['hour', 'Asia/Kathmandu', '2026-05-05T10:00:00Z', '2026-05-05T09:15Z', '2026-05-05T10:15Z'],
    // A day with no midnight.
    ['day', 'America/Sao_Paulo', '2018-11-04T12:00:00Z', '2018-11-04T03:00Z', '2018-11-05T02:00Z'],
    ['minute', 'UTC', '2026-01-01T00:00:59.999Z', '2026-01-01T00:00Z', '2026-01-01T00:01Z'],
    ['week', 'UTC', '2027-01-03T23:59:59Z', '2026-12-28T00:00Z', '2027-01-04T00:00Z'],
    ['month', 'UTC', '2026-01-31T23:59:59Z', '2026-01-01T00:00Z', '2026-02-01T00:00Z'],
    ['month', 'UTC', '2028-02-01T00:00:00Z', '2028-02-01T00:00Z', '2028-03-01T00:00Z'],
    ['month', 'America/New_York', '2026-12-01T04:59:59Z', '2026-11-01T04:00Z', '2026-12-01T05:00Z'],
  ] as const)('the %s in %s around %s', (unit, timezone, at, from, until) => {
    const span = calendarSpan(Date.parse(at), unit, timezone)

    expect([iso(span.from), iso(span.until)]).toEqual([from, until])
  })

  it('follow one another with no gap and no overlap', () => {
    const at = fc.integer({ min: Date.UTC(2024, 0), max: Date.UTC(2030, 0) })
    const zone = fc.constantFrom('UTC', 'Europe/Berlin', 'America/Havana', 'America/Santiago', 'Asia/Kolkata')
    fc.assert(
      fc.property(at, fc.constantFrom(...CALENDAR_UNITS), zone, (time, unit, timezone) => {
        const { from, until } = calendarSpan(time, unit, timezone)

        expect(from <= time && time < until).toBe(true)
        expect(calendarSpan(until, unit, timezone).from).toBe(until)
        expect(calendarSpan(from - 1, unit, timezone).until).toBe(from)
      }),
      { seed: 1, numRuns: 300 },
    )
  })

  it('read the wall clock west of Greenwich, in half hours too', () => {
    expect(iso(wallClock(Date.parse('2026-01-01T00:00Z'), 'America/St_Johns').getTime())).toBe(
      '2025-12-31T20:30Z',
    )
  })
})

it('lets a rolling charge leave never early, and at most 1% late', () => {
  const at = fc.integer({ min: 0, max: Date.UTC(2100, 0) })
  fc.assert(
    fc.property(at, fc.integer({ min: 100, max: 400 * 86_400_000 }), (time, windowMs) => {
      const lateMs = rollingLeavesAt(time, windowMs) - time - windowMs

      expect(lateMs).toBeGreaterThanOrEqual(0)
      expect(lateMs).toBeLessThanOrEqual(windowMs / 100)
    }),
    { seed: 1, numRuns: 2000 },
  )
})
