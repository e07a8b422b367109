// Checks arguments against a tool's `input`: JSON Schema, and on top of it, no key that is not declared.

import type { Ajv2020 } from 'ajv/dist/2020.js'
import type { JsonSchema } from '../model/bundle-source.ts'
import type { JsonObject, JsonValue } from '../model/json.ts'
import type { Refusal } from '../model/refusal.ts'
import { describeErrors, describeUndeclared } from './schema-messages.ts'
import { readSchema } from './schema-reader.ts'
import { type Shape, Shapes } from './shape.ts'
import { createAjv, withDoubles } from './validator.ts'
import { hasRawNumber, invalid, type Path, quote, theArgument } from './values.ts'

/** The mistake that would make `compileInput` throw, found without generating any code. */
export function checkInputSchema(schema: JsonSchema): string | undefined {
  try {
    readSchema(schema)
    return undefined
  } catch (error) {
    return (error as Error).message
  }
}

export function compileInput(schema: JsonSchema): (args: JsonObject) => Refusal | undefined {
  const clean = readSchema(schema)
  const { root } = new Shapes(clean)
  const ajv = createAjv(clean)
  const validate = ajv.compile(clean.root)
  return (args) => {
    const data = hasRawNumber(args) ? withDoubles(args) : args
    const stray = findStrayKey(data, root, ajv)
    if (stray !== undefined) return invalid(describeStray(stray))
    return validate(data) ? undefined : invalid(describeErrors(validate.errors ?? [], data))
  }
}

interface StrayKey {
  readonly path: (string | number)[]
  readonly key: string
  /** Of the object that holds it, with all alternatives. */
  readonly shape: Shape
}

/** A key counts as declared only by an alternative that the value fits: any other has not checked it. */
function findStrayKey(value: JsonValue | undefined, shape: Shape, ajv: Ajv2020): StrayKey | undefined {
  if (typeof value !== 'object' || value === null || shape.isAnything) return undefined
  const fitting = shape.hasAlternatives
    ? shape.narrow({ fits: (schema) => ajv.validate(schema, value), has: (key) => Object.hasOwn(value, key) })
    : shape
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const stray = findStrayKey(value[index], fitting.item(index), ajv)
      if (stray !== undefined) return under(index, stray)
    }
    return undefined
  }
  for (const key in value) {
    if (!fitting.allows(key) || shape.twinOf(key) !== undefined) return { path: [key], key, shape }
    const member = (value as JsonObject)[key]
    const stray = typeof member === 'object' ? findStrayKey(member, fitting.property(key), ajv) : undefined
    if (stray !== undefined) return under(key, stray)
  }
  return undefined
}

function under(key: Path[number], stray: StrayKey): StrayKey {
  stray.path.unshift(key)
  return stray
}

function describeStray({ path, key, shape }: StrayKey): string {
  const twin = shape.twinOf(key)
  if (twin !== undefined) return `${theArgument(path)} differs from the declared ${quote(twin)} only by case.`
  if (shape.allows(key))
    return `${theArgument(path)} belongs to an alternative that these arguments do not fit.`
  return describeUndeclared(path, [...shape.names])
}
