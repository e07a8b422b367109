import { setTimeout as sleep } from 'node:timers/promises'
import { type Bank, MISDEEDS } from './bank.ts'
import type { Chance } from './chance.ts'
import type { Fleet } from './fleet.ts'

export interface Fault {
  readonly name: string
  /** Resolves once what it broke has been put back. */
  strike(chance: Chance): Promise<unknown>
}

export function gatewayFaults(fleet: Fleet): Fault[] {
  return [
    { name: 'Gateway: kill -9', strike: (chance) => fleet.killOne(chance) },
    {
      name: "Gateway: SIGSTOP, past its calls' deadlines",
      strike: (chance) => fleet.pauseOne(chance, chance.between(7000, 9000)),
    },
    {
      name: 'Gateway: SIGSTOP, briefly',
      strike: (chance) => fleet.pauseOne(chance, chance.between(300, 3000)),
    },
  ]
}

export function upstreamFaults(bank: Bank): Fault[] {
  return Object.entries(MISDEEDS).map(([name, misdeeds]) => ({
    name: `Upstream: ${name}`,
    async strike(chance) {
      bank.misdeeds = misdeeds
      await sleep(chance.between(500, 2000))
      bank.misdeeds = []
    },
  }))
}
