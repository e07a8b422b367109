// A rule's scope and conditions as one expression, and the ways to look through it.

import type { Value } from './values.ts'

/** A variable, then attribute names. */
export type Path = readonly string[]

export interface Literal {
  readonly op: 'literal'
  readonly value: Value
  /** How a decimal, a datetime or a duration was written. */
  readonly text?: string | undefined
}

/** The path of `has` ends with the attribute that it tests for. */
export interface Access {
  readonly op: 'read' | 'has'
  readonly path: Path
}

export const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='] as const
export const ARITHMETIC = ['+', '-', '*', 'neg'] as const
export const METHODS = [
  ...['contains', 'containsAll', 'containsAny', 'isEmpty'],
  ...['lessThan', 'lessThanOrEqual', 'greaterThan', 'greaterThanOrEqual'],
  ...['offset', 'durationSince', 'toDate', 'toTime'],
  ...['toDays', 'toHours', 'toMinutes', 'toSeconds', 'toMilliseconds'],
] as const
const CONNECTIVES = ['&&', '||', '!', 'if'] as const

export type Comparison = (typeof COMPARISONS)[number]
export type Operator =
  | Comparison
  | (typeof ARITHMETIC | typeof METHODS | typeof CONNECTIVES)[number]
  | 'in'
  | 'is'
  | 'like'
  | 'set'
  | 'record'

export interface Operation {
  readonly op: Operator
  readonly args: readonly Expr[]
  /** A record's keys, the texts between a pattern's wildcards, or the type after `is`. */
  readonly words: readonly string[]
}

export type Expr = Literal | Access | Operation

export const TRUE: Literal = { op: 'literal', value: true }
export const FALSE: Literal = { op: 'literal', value: false }

export function operation(op: Operator, args: readonly Expr[], words: readonly string[] = []): Operation {
  return { op, args, words }
}

export function isOperation(expr: Expr): expr is Operation {
  return 'args' in expr
}

export function isAccess(expr: Expr): expr is Access {
  return expr.op === 'read' || expr.op === 'has'
}

export function isOneOf<Op extends Operator>(
  expr: Expr,
  operators: readonly Op[],
): expr is Operation & { op: Op } {
  return operators.includes(expr.op as Op)
}

export function operand({ args }: Operation, at: number): Expr {
  return args[at] as Expr
}

/** `expr` and all that is in it, in the order written. */
export function partsOf(expr: Expr, parts: Expr[] = []): Expr[] {
  parts.push(expr)
  if (isOperation(expr)) for (const arg of expr.args) partsOf(arg, parts)
  return parts
}

export function accessesIn(expr: Expr): Access[] {
  return partsOf(expr).filter(isAccess)
}

/** The tests that `&&`, `||`, `!` and `if` join. */
export function testsIn(expr: Expr): Expr[] {
  if (expr.op === 'literal') return []
  return isOneOf(expr, CONNECTIVES) ? expr.args.flatMap(testsIn) : [expr]
}

/** The parts of a meter that other calls move. */
export function isReading(path: Path): boolean {
  if (path.length !== 4 || path[1] !== 'meters' || path[0] !== 'context') return false
  const field = path[3]
  return field === 'after' || field === 'used' || field === 'committed' || field === 'held'
}

/** Whether `expr` is a number that moves with a reading. */
export function varies(expr: Expr): boolean {
  switch (expr.op) {
    case 'read':
      return isReading(expr.path)
    case 'if':
      return varies(operand(expr, 1)) || varies(operand(expr, 2))
    case '+':
    case '-':
    case '*':
    case 'neg':
      return expr.args.some(varies)
    default:
      return false
  }
}

/** Three-valued logic, in which `undefined` is "it depends". */
export function truthOf(expr: Expr, known: (test: Expr) => boolean | undefined): boolean | undefined {
  if (expr.op === 'literal') return typeof expr.value === 'boolean' ? expr.value : undefined
  if (!isOneOf(expr, CONNECTIVES)) return known(expr)
  const [a, b, c] = expr.args.map((arg) => truthOf(arg, known))
  if (expr.op === '!') return a === undefined ? undefined : !a
  if (expr.op === 'if') return a === true || b === c ? b : a === false ? c : undefined
  const decisive = expr.op === '||'
  if (a === decisive || b === decisive) return decisive
  return a === b ? a : undefined
}
