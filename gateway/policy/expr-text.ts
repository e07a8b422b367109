// Writes an expression as Cedar text, for people.

import { COMPARISONS, type Expr, isOperation, type Operation, type Path } from './expr.ts'
import { stringText, valueText } from './values.ts'

const KEYWORDS = new Set(['true', 'false', 'if', 'then', 'else', 'in', 'like', 'has', 'is', '__cedar'])
const RELATIONS = [...COMPARISONS, 'in', 'is', 'like', 'has']
/** From the loosest to the tightest. */
const LEVELS: readonly (readonly string[])[] = [
  ['if'],
  ['||'],
  ['&&'],
  RELATIONS,
  ['+', '-'],
  ['*'],
  ['!', 'neg'],
]

export function nameText(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name) ? name : stringText(name)
}

export function pathText([variable, ...names]: Path): string {
  return (
    variable + names.map((name) => (nameText(name) === name ? `.${name}` : `[${nameText(name)}]`)).join('')
  )
}

export function hasText(path: Path): string {
  return `${pathText(path.slice(0, -1))} has ${nameText(path.at(-1) as string)}`
}

export function exprText(expr: Expr): string {
  if (expr.op === 'literal') return expr.text ?? valueText(expr.value)
  if (isOperation(expr)) return operationText(expr)
  return expr.op === 'has' ? hasText(expr.path) : pathText(expr.path)
}

function levelOf({ op }: Expr): number {
  const level = LEVELS.findIndex((operators) => operators.includes(op))
  return level === -1 ? LEVELS.length : level
}

function operationText(expr: Operation): string {
  const { op, args, words } = expr
  if (op === 'set') return `[${args.map(exprText).join(', ')}]`
  if (op === 'record')
    return `{${args.map((arg, at) => `${nameText(words[at] as string)}: ${exprText(arg)}`).join(', ')}}`

  const level = levelOf(expr)
  const [a, b, c] = args.map((arg, at) => {
    const chains = at === 0 && !RELATIONS.includes(op)
    const isBare =
      levelOf(arg) > level || (levelOf(arg) === level && chains) || (level === LEVELS.length && at > 0)
    return isBare ? exprText(arg) : `(${exprText(arg)})`
  })
  switch (op) {
    case 'if':
      return `if ${a} then ${b} else ${c}`
    case '!':
      return `!${a}`
    case 'neg':
      return `-${a}`
    case 'is':
      return `${a} is ${words[0]}`
    case 'like':
      return `${a} like "${words.map((piece) => stringText(piece).slice(1, -1).replaceAll('*', '\\*')).join('*')}"`
    default:
      return level === LEVELS.length ? `${a}.${op}(${b ?? ''})` : `${a} ${op} ${b}`
  }
}
