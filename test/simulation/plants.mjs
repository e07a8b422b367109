// Bugs to plant, each as one edit to the gateway's source while it is bundled. No file is changed.
// One of its `checks` must catch it.

export const PLANTS = {
  'dropped-guard': {
    file: 'gate/judge/judge.ts',
    find: 'for (const guard of decision.guards) metering.addGuard(guard)',
    put: '',
    checks: ['no overspend', 'no stale release'],
  },
  'refund-on-timeout': {
    file: 'gate/lifecycle/settlement.ts',
    find: "return tool.safe ? 'failed' : 'in_doubt'",
    put: "return tool.safe || attempt.cause === 'timed out' ? 'failed' : 'in_doubt'",
    checks: ['no guessing'],
  },
  'step-applied-twice': {
    file: 'ledger/local/shard-writer.ts',
    find: 'if (first?.version === step.id) {',
    put: '$& this.#move(step, step.counters.map((key) => this.counter(key)))',
    checks: ['no overspend'],
  },
  'no-revalidation': {
    file: 'gate/flow/revalidate.ts',
    find: 'const judgement = judge(bundle, subject, draft)',
    put: `$&
      if (subject.stage === 'approval' && judgement.input) {
        judgement.verdict = { refusal: undefined, awaiting: [], rules: call.rules, shadow: [] }
      }`,
    checks: ['no overspend', 'no stale release'],
  },
  'skipped-call-version': {
    file: 'gate/calls/stored.ts',
    find: 'draft.expect(id, stored.version)',
    put: '',
    checks: ['no overspend', 'no guessing', 'no way round', 'on the record'],
  },
  'skipped-bundle-version': {
    file: 'gate/transact.ts',
    find: 'draft.expect(BUNDLE_KEY, bundle.version)',
    put: '',
    checks: ['no overspend', 'no stale release', 'no way round'],
  },
  'skipped-operator-guard': {
    file: 'gate/actors.ts',
    find: 'keyring.presentOperator(presented)',
    put: 'presented',
    checks: ['no way round'],
  },
  'skipped-sign-out': {
    file: 'gate/actors.ts',
    find: 'draft.record(signOutKey(session)) !== undefined',
    put: 'false',
    checks: ['no way round'],
  },
  'retired-key-lives-on': {
    file: 'gate/judge/standing.ts',
    find: 'draft.hasPassed(standing.keyExpiresAt)',
    put: 'false',
    checks: ['no stale release'],
  },
  'skipped-state-version': {
    file: 'state/draft.ts',
    find: 'this.expect(key, record?.version ?? ABSENT)',
    put: '',
    checks: ['no overspend', 'no stale release'],
  },
  'sent-past-deadline': {
    file: 'gate/flow/send.ts',
    find: 'context.runtime.monotonic() + clockBound < deadline',
    put: 'true',
    checks: ['no stale release'],
  },
  'caller-settles-any-call': {
    file: 'gate/agent/performed-calls.ts',
    find: 'call.destination !== BY_CALLER',
    put: 'false',
    checks: ['no guessing'],
  },
  'lookup-overwrites': {
    file: 'gate/outbound/look-up.ts',
    find: 'const { last: askedAfter } = await store.head(shard)',
    put: 'const askedAfter = Infinity',
    checks: ['no stale release'],
  },
  'early-404': {
    file: 'gate/upkeep/reconcile.ts',
    find: '&& probe.isConclusive',
    put: '',
    checks: ['no guessing'],
  },
}
