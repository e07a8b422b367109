/** The only source of chance in a run: sfc32, started from the seed. */
export class Chance {
  #a = 0x9e3779b9
  #b = 0x243f6a88
  #c: number
  #count = 1

  constructor(seed: number) {
    this.#c = seed
    for (let round = 0; round < 16; round++) this.next()
  }

  /** From 0 up to 1. */
  next(): number {
    const sum = (this.#a + this.#b + this.#count++) | 0
    this.#a = this.#b ^ (this.#b >>> 9)
    this.#b = (this.#c + (this.#c << 3)) | 0
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + sum) | 0
    return (sum >>> 0) / 2 ** 32
  }

  happens(probability: number): boolean {
    return this.next() < probability
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.next() * (high - low + 1))
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T
  }

  weighted<Name extends string>(weights: Readonly<Record<Name, number>>): Name {
    const entries = Object.entries(weights) as [Name, number][]
    let left = this.next() * entries.reduce((sum, [, weight]) => sum + weight, 0)
    for (const [name, weight] of entries) {
      left -= weight
      if (left < 0) return name
    }
    throw new Error('No choice has any weight.')
  }

  hex(digits: number): string {
    let text = ''
    while (text.length < digits) text += this.between(0, 0xffffff).toString(16).padStart(6, '0')
    return text.slice(0, digits)
  }
}
