// The types of what rules read. They unfold on demand, since input schemas can be large or recursive.

import { type Expr, isAccess, isOperation, type Path } from './expr.ts'

/** `untyped` is declared without one type that Cedar has; `undeclared` is only let in by an open schema. */
export type Kind =
  'Long' | 'String' | 'Bool' | 'decimal' | 'datetime' | 'Set' | 'Record' | 'untyped' | 'undeclared'

export interface Place {
  readonly kind: Kind
  readonly optional: boolean
  /** Of a record: the attributes that make up its whole value. */
  names?(): readonly string[]
  attribute?(name: string): Place | undefined
  /** Of a set. */
  element?(): Place
}

/** The part of a value that rules look at. Unless `whole`, only its presence and these attributes matter. */
export interface Reads {
  whole: boolean
  readonly attributes: Map<string, Reads>
}

export const WHOLE: Reads = { whole: true, attributes: new Map() }
export const PRESENCE: Reads = { whole: false, attributes: new Map() }

/** Names that Cedar's JSON or JavaScript would take for something other than an attribute. */
export const RESERVED_NAMES = ['__entity', '__extn', '__expr', '__proto__']

export function scalar(kind: Kind, optional = false): Place {
  return { kind, optional }
}

export function record(attributes: Readonly<Record<string, Place>>): Place {
  const places = new Map(Object.entries(attributes))
  return {
    kind: 'Record',
    optional: false,
    names: () => [...places.keys()],
    attribute: (name) => places.get(name),
  }
}

export function isTyped({ kind }: Place): boolean {
  return kind !== 'untyped' && kind !== 'undeclared'
}

export function isLookedInto({ whole, attributes }: Reads): boolean {
  return whole || attributes.size > 0
}

/** Follows `path` as far as it leads. `depth` is the number of names followed. */
export function follow(from: Place, path: Path): { place: Place; depth: number } {
  let place = from
  let depth = 0
  for (const name of path) {
    const next = place.attribute?.(name)
    if (next === undefined) break
    place = next
    depth++
  }
  return { place, depth }
}

export function readsOf(conditions: readonly Expr[]): Reads {
  const root: Reads = { whole: false, attributes: new Map() }
  const visit = (expr: Expr, needsValue: boolean): void => {
    if (isOperation(expr)) for (const arg of expr.args) visit(arg, expr.op !== 'isEmpty')
    if (!isAccess(expr) || expr.path.length === 1) return
    let reads = root
    for (const name of expr.path) {
      const next = reads.attributes.get(name) ?? { whole: false, attributes: new Map() }
      reads.attributes.set(name, next)
      reads = next
    }
    reads.whole ||= needsValue && expr.op === 'read'
  }
  for (const condition of conditions) visit(condition, true)
  return root
}

export function readsAt(reads: Reads, path: Path): Reads | undefined {
  return path.reduce<Reads | undefined>((within, name) => within?.attributes.get(name), reads)
}

/** The attributes of a record that `reads` covers. */
export function attributesRead(place: Place, reads: Reads): Iterable<[string, Reads]> {
  if (!reads.whole) return reads.attributes
  const names = new Set([...(place.names?.() ?? []), ...reads.attributes.keys()])
  return [...names].map((name) => [
    name,
    { whole: true, attributes: (reads.attributes.get(name) ?? WHOLE).attributes },
  ])
}
