import type { Call } from '../../model/call.ts'
import { digest } from '../../model/digest.ts'
import type { Launch } from './launcher.ts'

type Target = Pick<Launch, 'tool' | 'upstream' | 'principal'>

/** A digest of where a call goes, and as whom. Calls in doubt store it, so its recipe must not change. */
export function destinationOf({ tool: { spec }, upstream, principal }: Target): string {
  const operation = spec.route ? [spec.route.method, spec.route.path] : spec.mcpName
  return digest(JSON.stringify([spec.upstream, operation, upstream.accountOf?.(principal)]))
}

/** Whether a request would now reach an account that may know nothing of the call's first try. */
export function hasMoved(call: Call, target: Target): boolean {
  return call.destination !== undefined && call.destination !== destinationOf(target)
}
