import type { MeterSpec } from '../model/bundle-source.ts'
import type { Keyed } from '../model/keys.ts'
import type { CounterState, StoredRecord } from '../model/step.ts'
import { calendarSpan } from '../model/windows.ts'
import { stateOf } from './view.ts'

/** One key of a meter, as the API shows it. */
export interface MeterItem {
  readonly meter: string
  readonly tenant: string
  readonly key: readonly string[]
  readonly used: number
  readonly committed: number
  readonly held: number
  readonly limit: number | null
  /** Whether `limit` is an operator's override. */
  readonly overridden: boolean
  readonly unit?: string | undefined
  /** The calendar window's end, or when a rolling window's oldest charge leaves. */
  readonly resets_at: string | null
  /** Set when this is a delegated token's sub-budget. */
  readonly token?: string | undefined
}

/** The limit in the record at `overrideKey(counter)`. */
export function overrideOf(record: Pick<StoredRecord, 'value'> | undefined): number | undefined {
  return stateOf<number>(record)
}

/** `spec` is absent for a meter that has left the bundle. */
export function meterItem(
  { name, tenant, key }: Keyed,
  spec: MeterSpec | undefined,
  counter: CounterState,
  override: number | undefined,
  now: number,
): MeterItem {
  const resetsAt = spec && resetTime(spec, counter, now)
  return {
    meter: name,
    tenant,
    key,
    used: counter.committed + counter.held,
    committed: counter.committed,
    held: counter.held,
    limit: override ?? spec?.limit ?? null,
    overridden: override !== undefined,
    unit: spec?.unit,
    resets_at: resetsAt === undefined ? null : new Date(resetsAt).toISOString(),
  }
}

function resetTime({ window }: MeterSpec, counter: CounterState, now: number): number | undefined {
  if (window.kind === 'calendar') return calendarSpan(now, window.unit, window.timezone).until
  return window.kind === 'rolling' ? counter.bookings[0]?.[0] : undefined
}
