// The Cedar types of a tool's arguments, from its input schema.

import { type CleanSchema, readSchema, type Schema } from '../arguments/schema-reader.ts'
import { type Shape, Shapes } from '../arguments/shape.ts'
import type { JsonSchema } from '../model/bundle-source.ts'
import { type Kind, type Place, RESERVED_NAMES } from './place.ts'

/** In a path, a step into an array. */
const ELEMENT = null
type Steps = readonly (string | typeof ELEMENT)[]

/** Past this depth a record has no whole value, which keeps recursive schemas and Cedar's input finite. */
const MAX_WHOLE_DEPTH = 6

const KINDS: Readonly<Record<string, Kind>> = {
  integer: 'Long',
  number: 'decimal',
  'integer number': 'decimal',
  string: 'String',
  boolean: 'Bool',
  array: 'Set',
  object: 'Record',
}

export function argumentsPlace(input: JsonSchema): Place {
  const schema = readSchema(input)
  return placeOf(schema, [new Shapes(schema).root], [], false)
}

/** `shapes` and `steps` lead from the arguments to this place. */
function placeOf(schema: CleanSchema, shapes: readonly Shape[], steps: Steps, optional: boolean): Place {
  const shape = shapes.at(-1) as Shape
  const kind = kindOf(shape)
  const isTooDeep = steps.length > MAX_WHOLE_DEPTH || shapes.indexOf(shape) < shapes.length - 1
  if (kind === 'Set' && steps.length <= 2 * MAX_WHOLE_DEPTH) {
    let element: Place | undefined
    const item = (): Place => placeOf(schema, [...shapes, shape.item(Infinity)], [...steps, ELEMENT], false)
    return { kind, optional, element: () => (element ??= item()) }
  }
  if (kind !== 'Record') return { kind: kind === 'Set' ? 'untyped' : kind, optional }

  const known = new Map<string, Place | undefined>()
  const find = (name: string): Place | undefined => {
    if (!shape.allows(name) || shape.twinOf(name) !== undefined) return undefined
    const member = shape.property(name)
    if (!shape.names.has(name) && kindOf(member) === 'untyped') return { kind: 'undeclared', optional: true }
    const isCertain = !member.types.has('null') && requires(schema.root, steps, name, schema.targets)
    return placeOf(schema, [...shapes, member], [...steps, name], !isCertain)
  }
  return {
    kind,
    optional,
    names: () => (isTooDeep ? [] : [...shape.names].filter((name) => !RESERVED_NAMES.includes(name))),
    attribute(name) {
      if (!known.has(name)) known.set(name, find(name))
      return known.get(name)
    },
  }
}

function kindOf(shape: Shape): Kind {
  const types = [...shape.types].filter((type) => type !== 'null').sort()
  if (types.length === 0 && shape.names.size > 0) return 'Record'
  return KINDS[types.join(' ')] ?? 'untyped'
}

/** Whether any object that passes, at `steps` below `schema`, has `name`. */
function requires(
  schema: Schema | undefined,
  steps: Steps,
  name: string,
  targets: CleanSchema['targets'],
): boolean {
  if (typeof schema !== 'object') return schema === false
  const [step, ...rest] = steps
  if (schema.type?.includes(step === ELEMENT ? 'array' : 'object') === false) return true
  if (step === undefined) {
    if (schema.required?.includes(name)) return true
  } else if (requires(step === ELEMENT ? schema.items : schema.properties?.[step], rest, name, targets))
    return true

  const inPlace = (other: Schema | undefined): boolean => requires(other, steps, name, targets)
  return Boolean(
    (schema.$ref !== undefined && inPlace(targets.get(schema.$ref))) ||
      schema.allOf?.some(inPlace) ||
      schema.anyOf?.every(inPlace) ||
      schema.oneOf?.every(inPlace),
  )
}
