import type { Ledger } from '../../gateway/ledger/ledger.ts'

/** The real ledger with some methods replaced, to make something happen at an exact moment. */
export function altered(ledger: Ledger, changes: Partial<Ledger>): Ledger {
  return new Proxy(ledger, {
    get(_, name: keyof Ledger) {
      const member = changes[name] ?? ledger[name]
      return typeof member === 'function' ? member.bind(ledger) : member
    },
  })
}
