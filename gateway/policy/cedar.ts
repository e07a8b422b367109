// The one door to cedar-wasm.

import { createRequire } from 'node:module'
import { setFlagsFromString } from 'node:v8'
import type * as Wasm from '@cedar-policy/cedar-wasm/nodejs'
import { LRUCache } from 'lru-cache'
import { digest } from '../model/digest.ts'

export type CedarError = Wasm.DetailedError
export type CedarJson = Wasm.CedarValueJson
export type PolicyJson = Wasm.PolicyJson
export type CedarRequest = Omit<Wasm.StatefulAuthorizationCall, 'preparsedPolicySetId'>

/** Rules by their position in the set. */
export interface CedarAnswer {
  readonly matched: ReadonlySet<number>
  readonly errors: ReadonlyMap<number, string>
}

const MAX_PREPARSED_RULES = 4096

let loaded: typeof Wasm | undefined
let evaluations = 0
let slotCount = 0
const freeSlots: string[] = []

/** Cedar cannot forget a preparsed set, only replace it. So sets take turns in a bounded number of slots. */
const slots = new LRUCache<string, string>({
  maxSize: MAX_PREPARSED_RULES,
  dispose(slot) {
    wasm().preparsePolicySet(slot, {})
    freeSlots.push(slot)
  },
})

function wasm(): typeof Wasm {
  if (loaded === undefined) {
    // Node 20 and 22 abort when they deoptimize a function into which a call to wasm was inlined.
    setFlagsFromString('--no-turbo-inline-js-wasm-calls')
    loaded = createRequire(import.meta.url)('@cedar-policy/cedar-wasm/nodejs') as typeof Wasm
  }
  return loaded
}

/** How often this process has asked Cedar for a decision. */
export function cedarEvaluations(): number {
  return evaluations
}

export function parsePolicy(text: string): PolicyJson | CedarError[] {
  const answer = wasm().policyToJson(text)
  return answer.type === 'success' ? answer.json : answer.errors
}

export function validatePolicy(text: string, schema: string): { errors: CedarError[]; impossible: boolean } {
  const answer = wasm().validate({
    schema,
    policies: { staticPolicies: { rule: text } },
    validationSettings: { mode: 'strict' },
  })
  if (answer.type === 'failure') return { errors: answer.errors, impossible: false }
  return {
    errors: answer.validationErrors.map(({ error }) => error),
    impossible: answer.validationWarnings.some(({ error }) => error.message.includes('policy is impossible')),
  }
}

/** Each text must be a permit: once a forbid matches, Cedar no longer names the permits that did. */
export class PreparsedSet {
  private readonly texts: readonly string[]
  private readonly key: string

  constructor(texts: readonly string[]) {
    this.texts = texts
    this.key = digest(JSON.stringify(texts))
  }

  evaluate(request: CedarRequest): CedarAnswer {
    evaluations++
    const preparsedPolicySetId = slots.get(this.key) ?? this.preparse()
    const answer = wasm().statefulIsAuthorized({ ...request, preparsedPolicySetId })
    if (answer.type === 'failure') {
      const message = messageOf(answer.errors)
      return { matched: new Set(), errors: new Map(this.texts.map((_, at) => [at, message])) }
    }
    const { reason, errors } = answer.response.diagnostics
    return {
      matched: new Set(reason.map(Number)),
      errors: new Map(errors.map(({ policyId, error }) => [Number(policyId), error.message])),
    }
  }

  private preparse(): string {
    const slot = freeSlots.pop() ?? `slot${slotCount++}`
    const answer = wasm().preparsePolicySet(slot, {
      staticPolicies: Object.fromEntries(this.texts.entries()),
    })
    if (answer.type === 'failure')
      throw new Error(`Cedar refused rules that it had parsed: ${messageOf(answer.errors)}`)
    slots.set(this.key, slot, { size: Math.min(this.texts.length + 1, MAX_PREPARSED_RULES) })
    return slot
  }
}

function messageOf(errors: readonly CedarError[]): string {
  return errors.map(({ message }) => message).join('; ')
}
