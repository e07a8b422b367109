// What a person would do on the operators' port.

import { request } from 'undici'
import { OPERATOR_KEY } from '../rig/project.ts'
import type { Bank } from './bank.ts'
import type { Fleet } from './fleet.ts'
import type { ReportRow } from './reports.ts'
import { until } from './until.ts'

export interface Reading {
  readonly meter: string
  readonly key: readonly string[]
  readonly committed: number
  readonly held: number
}

interface OpenCall {
  readonly id: string
  readonly tool: string
  readonly state: string
}

const PATIENCE_MS = 10_000

export class Operator {
  readonly #fleet: Fleet
  #turn = 0

  constructor(fleet: Fleet) {
    this.#fleet = fleet
  }

  async approve(call: string): Promise<void> {
    await this.#ask('POST', `/v1/calls/${call}/approve`, {})
  }

  /** All that the ledger has of a call that it has not booked. */
  async unlessCommitted(call: string): Promise<string | undefined> {
    const text = await this.#ask('GET', `/v1/calls/${call}`).catch((error: Error) => error.message)
    return /^\{[^{]*"state":"committed"/.test(text) ? undefined : text
  }

  readings(): Promise<Reading[]> {
    return this.#list('/v1/meters?limit=200')
  }

  async report(): Promise<ReportRow[]> {
    let report = { complete: false, items: [] }
    await until('the report is complete', async () => {
      report = JSON.parse(
        await this.#ask('GET', '/v1/reports/spend?meter=spend&from=2000-01-01&by=agent,day'),
      )
      return report.complete
    })
    return report.items
  }

  /** Resolves with whether the ledger was halted. */
  async resumeIfHalted(): Promise<boolean> {
    const metrics = await this.#ask('GET', '/metrics')
    if (!/^holdgate_ledger_halted_shards\S* [1-9]/m.test(metrics)) return false
    await this.#ask('POST', '/v1/resume', {})
    return true
  }

  /** Waits for reconciliation, then resolves from the bank's books the calls that have no other way to end. */
  async endOpenCalls(bank: Bank): Promise<number> {
    let open: OpenCall[] = []
    await until('reconciliation has ended every call that it can', async () => {
      open = await this.#list('/v1/calls?state=pending,released,in_doubt&limit=200')
      const stuck = open.find(
        ({ tool, state }) => (tool !== 'manual' && tool !== 'mcp') || state !== 'in_doubt',
      )
      if (stuck !== undefined) throw new Error(await this.#ask('GET', `/v1/calls/${stuck.id}`))
      return bank.late === 0
    })
    for (const { id } of open) await this.#resolve(id, bank.hasActedOn(id) ? 'committed' : 'failed')
    return open.length
  }

  /** It may have ended that way since it was listed, by a late answer or by being on two pages. */
  async #resolve(call: string, outcome: string): Promise<void> {
    await this.#ask('POST', `/v1/calls/${call}/resolve`, { outcome }).catch(async (error) => {
      const { state } = JSON.parse(await this.#ask('GET', `/v1/calls/${call}`)) as OpenCall
      if (state !== outcome) throw error
    })
  }

  async #list<Item>(path: string): Promise<Item[]> {
    const items: Item[] = []
    for (let cursor: string | null = ''; cursor !== null; ) {
      const text = await this.#ask('GET', cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path)
      const page = JSON.parse(text) as { items: Item[]; next: string | null }
      items.push(...page.items)
      cursor = page.next
    }
    return items
  }

  async #ask(method: string, path: string, body?: object): Promise<string> {
    const { serving } = this.#fleet
    const answer = await request(`${serving[this.#turn++ % serving.length]?.adminUrl}${path}`, {
      method,
      headers: { authorization: `Bearer ${OPERATOR_KEY}`, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    })
    const text = await answer.body.text()
    if (answer.statusCode !== 200) throw new Error(`${method} ${path} answered ${answer.statusCode}: ${text}`)
    return text
  }
}
