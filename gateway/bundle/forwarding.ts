// Decides whether a proxied request goes on as it was sent. That is asked at each release, since the rules
// that approve a call may read more than those that it arrived under.

import { argsOf } from '../arguments/json.ts'
import { shapeOf } from '../arguments/shape.ts'
import { withoutUndeclared } from '../arguments/undeclared.ts'
import type { ToolSpec } from '../model/bundle-source.ts'
import type { Args } from '../model/json.ts'
import { stemOf } from '../model/original-request.ts'
import type { Use } from '../model/payload.ts'
import { placeholdersIn, routeKeyOf } from '../model/route.ts'

/** The arguments that a decision or a probe reads. Undefined is all of them. */
function argumentsRead({ reconcile }: ToolSpec, uses: readonly Use[]): string[] | undefined {
  const names = uses.filter(([, root]) => root === 'args').map(([, , name]) => name)
  const probe = reconcile?.kind === 'probe' ? placeholdersIn(reconcile.route.path) : []
  return names.includes(undefined) ? undefined : [...(names as string[]), ...probe.map(({ name }) => name)]
}

export function compileSendable(spec: ToolSpec, uses: readonly Use[]): (args: Args) => Args {
  const route = routeKeyOf(spec)
  // A hold is worked out from the whole request.
  const names = spec.llm === undefined ? argumentsRead(spec, uses) : undefined
  const read = names && new Set(names.map(stemOf))
  return (args) => {
    const { original } = args
    if (original?.route === undefined) return args
    const stands = original.route === route && !original.irregular.some((name) => read?.has(name) ?? true)
    return stands ? args : { ...args, original: { ...original, route: undefined } }
  }
}

/** For `undeclared: drop`. The same arguments if there is nothing to drop. */
export function withDeclaredOnly(spec: ToolSpec, args: Args): Args {
  const value = withoutUndeclared(args.value, shapeOf(spec.input))
  if (value === args.value) return args
  const { original } = args
  // Of the request, only what is needed to build another is kept: its media type, and any content.
  const body = typeof original?.body === 'object' ? original.body : ''
  return {
    ...argsOf(value),
    original: original && { ...original, route: undefined, target: '', body, bytes: undefined },
  }
}
