// One stage: a fresh ledger, gateways and bank, under load and faults, and then the reckoning.

import { setTimeout as sleep } from 'node:timers/promises'
import type { AuditReport } from '../../gateway/audit/verify.ts'
import { CLI, type Rig } from '../rig/rig.ts'
import { Bank } from './bank.ts'
import { type Breaches, compareBooks, effectsOnDifferingBudgets, totalsBy } from './books.ts'
import { Chance } from './chance.ts'
import { type Fault, gatewayFaults, upstreamFaults } from './faults.ts'
import { Fleet } from './fleet.ts'
import { Load } from './load.ts'
import { Operator } from './operator.ts'
import { LIMIT, writeProject } from './project.ts'
import { compareReport, straddlesMidnight } from './reports.ts'
import { TOPOLOGIES, type Topology, type TopologyName } from './topologies.ts'
import { until } from './until.ts'

export interface StagePlan {
  readonly topology: TopologyName
  readonly round: number
  readonly seed: string
  readonly waitReplicas: string | undefined
  readonly journal: number
  readonly agents: number
  /** The stage goes on until it has had this many of both. */
  readonly calls: number
  readonly faults: number
}

export interface StageResult {
  readonly topology: TopologyName
  readonly figures: Record<string, number>
  readonly faults: Record<string, number>
  readonly breaches: Breaches
}

/** So many effects show that calls are being served. */
const SERVED = 100
const HALT_CHECK_MS = 1000

async function audit(rig: Rig, configFile: string): Promise<AuditReport> {
  const child = rig.start(process.execPath, [CLI, 'audit', 'verify', '--config', configFile, '--json'])
  await child.ended
  const report = /^\{.*\}$/m.exec(child.output)
  if (report === null) throw new Error(`audit verify gave no report:\n${child.output}`)
  return JSON.parse(report[0])
}

export async function runStage(rig: Rig, plan: StagePlan): Promise<StageResult> {
  const { topology, round, waitReplicas } = plan
  const seed = `${plan.seed}/${topology}/${round}`
  const startedAt = Date.now()
  const seconds = (): number => Math.round((Date.now() - startedAt) / 1000)

  const bank = new Bank(new Chance(seed, 'bank'))
  const served = (): Promise<void> => {
    const enough = bank.effects.length + SERVED
    return until(`calls are served on ${topology}`, () => {
      if (bank.effects.length < enough) throw new Error(load.lastSetback)
      return true
    }).catch(async (error) => {
      for (const view of (await ledger.views?.()) ?? []) console.error(view)
      throw error
    })
  }
  const ledger: Topology = await TOPOLOGIES[topology](rig, served)
  const store =
    waitReplicas && typeof ledger.store === 'object'
      ? { ...ledger.store, wait_replicas: waitReplicas }
      : ledger.store
  const configFile = writeProject(
    rig.folder(),
    store,
    await bank.listen(rig, ledger.hosts?.bank),
    plan.journal,
  )
  const fleet = new Fleet(rig, configFile, ledger.hosts?.gateways)
  await fleet.start()
  const operator = new Operator(fleet)
  const load = new Load(fleet, operator, seed)

  const struck: string[] = []
  const halts: string[] = []
  let isStriking = true
  const lanes = [ledger.faults, gatewayFaults(fleet), upstreamFaults(bank)].filter(({ length }) => length > 0)
  const turns = Math.ceil(plan.faults / lanes.length)

  /** Spreads its faults over the stage's calls. Each strikes a system that has served since the lane's last. */
  async function strikeInTurn(faults: readonly Fault[], lane: number): Promise<void> {
    const chance = new Chance(seed, 'lane', lane)
    const reach = async (calls: number): Promise<void> => {
      do await served()
      while (load.calls.size < calls)
    }
    for (let turn = 0; turn < turns; turn++) {
      await reach((plan.calls * (turn + chance.fraction())) / (turns + 1))
      const fault = faults[(round * turns + turn) % faults.length] as Fault
      struck.push(fault.name)
      console.error(`${topology}, ${seconds()} s, ${load.calls.size} calls. ${fault.name}`)
      await fault.strike(chance)
    }
    await reach(plan.calls)
  }
  async function watchForHalts(): Promise<void> {
    for (; isStriking; await sleep(HALT_CHECK_MS)) {
      if (await operator.resumeIfHalted().catch(() => false)) halts.push(`after ${seconds()} s`)
    }
  }

  const background = Promise.all([load.run(plan.agents, () => isStriking, plan.calls), watchForHalts()])
  await Promise.all(lanes.map(strikeInTurn)).finally(() => {
    isStriking = false
  })
  await background
  if (await operator.resumeIfHalted()) halts.push('at the end')
  const resolved = await operator.endOpenCalls(bank)
  const readings = await operator.readings()
  const books = { limit: LIMIT, effects: bank.effects, readings, told: load.told }
  for (const { call, budget } of effectsOnDifferingBudgets(books)) {
    const story = await operator.unlessCommitted(call)
    if (story !== undefined) console.error(`${topology}. The bank debited ${budget} for this call: ${story}`)
  }
  const report = await operator.report()
  await fleet.stop()
  const { ok, entries, decisions, findings } = await audit(rig, configFile)

  return {
    topology,
    figures: {
      'Calls decided': load.calls.size,
      'Requests, retries included': load.requests,
      Faults: struck.length,
      'Effects at the bank': bank.effects.length,
      'Of those, through MCP': bank.throughMcp,
      'Of those, with a large payload': bank.large,
      Budgets: new Set(bank.effects.map(({ budget }) => budget)).size,
      'Budgets that reached their limit': load.bound.size,
      'Requests that the bank found too old': bank.tooOld,
      'Doubts left to the operator': resolved,
      'Dates in the report': new Set(report.map(({ day }) => day)).size,
      'Orders under way at midnight': bank.effects.filter(straddlesMidnight).length,
      'Journal entries verified': ok ? entries : 0,
      'Decisions made again': decisions,
      Seconds: seconds(),
    },
    faults: Object.fromEntries(totalsBy(struck, (name) => [name, 1])),
    breaches: {
      ...compareBooks(books),
      "Sums in which the report differs from the bank's books": compareReport(bank.effects, report),
      'Payloads that arrived damaged': bank.damaged,
      'Halts over lost history': halts,
      'Crashes and internal errors': [...fleet.failures, ...load.internalErrors],
      'Findings of audit verify': findings.map((finding) => JSON.stringify(finding)),
    },
  }
}
