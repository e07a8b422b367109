export const FACT_STATUSES = [
  'unknown',
  'confirmed',
  'uncertain',
  'contradicted',
  'stale',
  'needs_verification',
] as const

export type FactStatus = (typeof FACT_STATUSES)[number]
export type FactValue = string | number | boolean

/** A fact as rules see it. */
export interface FactReading {
  readonly status: FactStatus
  readonly version: number
  /** Only while `confirmed`. */
  readonly value?: FactValue | undefined
}
