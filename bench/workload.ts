// What every contender is asked to do: the same agents, rules and budget.

export const CONNECTIONS = 64

/** Never reached, so that every call in a timed run is released. */
export const HOT_LIMIT = 1_000_000_000_000
export const RACE = { calls: 256, limit: 50, team: 'racers' } as const

export const DEFAULT_AGENTS = 16
export const APPROVAL_ABOVE = 10_000

/** Made afresh for each run of the benchmark. An agent's key is the prefix and its name. */
export const keyOf = (prefix: string, name: string): string => `${prefix}-${name}`

export interface Agent {
  readonly id: string
  readonly team: string
  readonly trust: number
}

export function agents(count: number): Agent[] {
  return [
    ...Array.from({ length: count }, (_, n) => ({ id: `agent${n}`, team: 'hot', trust: 2 })),
    { id: 'racer', team: RACE.team, trust: 2 },
    { id: 'blocked', team: 'hot', trust: 1 },
  ]
}

/** With the meter's limit, five rules. */
export function rulesFor(tool: string): string {
  const scope = `(principal, action == Action::"${tool}", resource)`
  return `
@id("${tool}-allowed")
permit ${scope};

@id("${tool}-low-trust")
forbid ${scope} when { principal.trust < 2 && context.meters.team_spend.after > 40 };

@id("${tool}-large")
@approval("finance")
forbid ${scope} when { context.args.amount > ${APPROVAL_ABOVE} };

@id("${tool}-frozen-account")
forbid ${scope} when { context.args.account like "frozen-*" };
`
}
