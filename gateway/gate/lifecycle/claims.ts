// A claim is a record that points at a call, so that a second request finds the first.

import { Missing } from '../../arguments/expression.ts'
import { type Call, isOpen } from '../../model/call.ts'
import { type ClaimKind, claimKey } from '../../model/keys.ts'
import type { Caller } from '../../model/principal.ts'
import { Refusal } from '../../model/refusal.ts'
import type { Draft } from '../../state/draft.ts'
import type { RuleInput } from '../judge/judge.ts'

export const isClaimOf = (kind: ClaimKind, key: string): boolean => key[0] === kind

export function keyClaim({ tenant, agent, user }: Caller, idempotencyKey: string): string {
  return claimKey('i', [tenant, agent, user, idempotencyKey])
}

/**
 * The claims that follow from the tool: its own `idempotency`, and joining an identical pending call.
 * `spellings` gives the texts that stand for the arguments.
 */
export function toolClaims(
  { tool, scope }: RuleInput,
  caller: Caller,
  forwarded: Call['forwarded'],
  spellings: () => readonly string[],
): string[] | Refusal {
  const claims: string[] = []
  const values = tool.idempotency?.(scope)
  if (values instanceof Missing) {
    const code = values.root === 'args' ? 'invalid_arguments' : 'denied'
    return new Refusal(code, `This tool makes one call for each value, and ${values.message}`)
  }
  if (values !== undefined) claims.push(claimKey('o', [caller.tenant, scope.tool, values]))
  if (tool.mayWaitForApproval) {
    for (const text of spellings()) {
      const { tenant, agent, user, chain } = caller
      // A forwarded header can choose the account, so it tells calls apart as an argument does.
      const headers = Object.entries(forwarded ?? {}).sort(([a], [b]) => (a < b ? -1 : 1))
      claims.push(claimKey('j', [tenant, agent, user, chain, scope.tool, text, ...headers]))
    }
  }
  return claims
}

/** Writes new claims, frees dropped ones, and lets those of an ended call expire with it. */
export function addClaims(draft: Draft, before: Call | undefined, after: Call): void {
  for (const key of before?.claims ?? []) {
    if (!after.claims?.includes(key)) draft.write(key, null)
  }
  const hasJustEnded = !isOpen(after.state) && before !== undefined && isOpen(before.state)
  for (const key of after.claims ?? []) {
    if (before === undefined) draft.write(key, after.id)
    if (hasJustEnded) draft.index('expiring', key, after.due)
  }
}
