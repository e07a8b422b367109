import { FACT_TTL_MS } from '../deployment.ts'

/** The model of one tenant's `build` fact, as far as rules can tell its statuses apart. */
export class BuildFact {
  version = 0
  isConfirmed = false
  value: string | undefined
  /** When the value was given. */
  since = 0
  #source: string | undefined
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
    this.#source = source
  }

  report(value: string, agent: string, at: number): void {
    if (this.confirmedValue(at) === value) return
    this.#unsettle()
    if (this.invalidators.size > 0 || this.#isContradicted) return
    if ((this.#source ?? agent) === agent) {
      this.value = value
      this.#source = agent
    } else this.#isContradicted = value !== this.value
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
