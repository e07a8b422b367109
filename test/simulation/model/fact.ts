import { FACT_TTL_MS } from '../deployment.ts'

/** The model of one tenant's `build` fact, as far as rules can tell its statuses apart. */
export class BuildFact {
  version = 0
  isConfirmed = false
  value: string | undefined
  /** When the value was given. */
  since = 0
  /** Who has given that value. */
  #sources = new Set<string>()
  #isContradicted = false
  readonly invalidators = new Set<string>()

  confirmedValue(at: number): string | undefined {
    return this.isConfirmed && at < this.since + FACT_TTL_MS ? this.value : undefined
  }

  confirm(value: string, source: string): void {
    if (this.invalidators.size > 0) return
    this.version++
    this.isConfirmed = true
    this.#isContradicted = false
    this.value = value
    this.#sources = new Set([source])
  }

  report(value: string, agent: string, at: number): void {
    if (this.confirmedValue(at) === value) return
    this.#unsettle()
    if (this.invalidators.size > 0 || this.#isContradicted) return
    this.#isContradicted = value !== this.value && [...this.#sources].some((source) => source !== agent)
    if (this.#isContradicted) return
    this.value = value
    this.#sources.add(agent)
  }

  beginInvalidation(call: string): void {
    this.invalidators.add(call)
    this.#unsettle()
  }

  endInvalidation(call: string): void {
    this.invalidators.delete(call)
    this.#unsettle()
  }

  record(value: string, call: string, hasMovedSinceRelease: boolean): void {
    if (!hasMovedSinceRelease) this.confirm(value, call)
    else if (value !== this.value) this.#unsettle()
  }

  #unsettle(): void {
    this.version++
    this.isConfirmed = false
  }
}
