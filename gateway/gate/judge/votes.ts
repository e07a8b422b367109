import type { Bundle } from '../../bundle/bundle.ts'
import { named } from '../../model/bundle-source.ts'
import type { Awaited, Vote } from '../../model/call.ts'
import type { Caller, Operator } from '../../model/principal.ts'

const folded = (name: string): string => name.normalize('NFC').toLowerCase()

export function isOwnCall(operator: Operator, caller: Caller): boolean {
  return caller.user !== undefined && folded(caller.user) === folded(operator.id)
}

export function mayVote(operator: Operator, caller: Caller, approval: string): boolean {
  const isInTenant = operator.tenant === undefined || operator.tenant === caller.tenant
  return isInTenant && operator.roles.includes(approval) && !isOwnCall(operator, caller)
}

/** A vote counts only for the text that it was cast on, and while its operator could still cast it. */
export function hasQuorum(bundle: Bundle, caller: Caller, awaited: Awaited, votes: readonly Vote[]): boolean {
  const counted = votes.filter((vote) => {
    const operator = bundle.keyring.operator(vote.operator)
    return (
      vote.digest === awaited.digest && operator !== undefined && mayVote(operator, caller, awaited.approval)
    )
  })
  return counted.length >= (named(bundle.source.approvals, awaited.approval)?.quorum ?? awaited.quorum)
}
