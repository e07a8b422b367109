// One run: a storm of calls and faults, a calm in which the gateways must tidy up, and the closing checks.

import { MemoryLedger } from '../../gateway/ledger/memory.ts'
import { Agents } from './actors/agents.ts'
import { Operators } from './actors/operators.ts'
import { disown } from './actors/performers.ts'
import { Recruiter } from './actors/recruiter.ts'
import { callsThatAre, type Stage } from './actors/stage.ts'
import { EDITIONS, RETENTION } from './deployment.ts'
import { Answers } from './model/answers.ts'
import {
  checkAudit,
  checkBooks,
  checkEveryCounter,
  checkJournal,
  checkNothingIsLeft,
} from './model/closing.ts'
import type { Life } from './model/life.ts'
import { Referee } from './model/referee.ts'
import { Fleet } from './world/fleet.ts'
import { Service } from './world/service.ts'
import { drawWeather } from './world/weather.ts'
import { World } from './world/world.ts'

const STORM_MS = 24_000
/** Longer than any pause, and than any message is late. */
const LULL_MS = 27_000
const LONGEST_TIDYING_MS = 120_000
/** `audit verify` asks Cedar about every decision, which takes longer than the run. */
const AUDIT_EVERY = 10

function setStage(seed: number): Stage {
  const world = new World(seed)
  const weather = drawWeather(world.chance)
  const ledger = new MemoryLedger({ now: () => world.now, shards: weather.shards })
  const service = new Service(world, weather)
  const referee = new Referee(world, weather, ledger, service)
  const answers = new Answers(world, referee.calls, service)
  const fleet = new Fleet(world, weather, ledger, service, referee, world.chance.pick(EDITIONS))
  world.note(`seed ${seed}: ${JSON.stringify(weather)}`)
  return { world, weather, ledger, service, referee, answers, fleet }
}

function mishap({ world, fleet }: Stage): unknown {
  const { serving } = fleet
  if (serving.length === 0) return undefined
  const gateway = world.chance.pick(serving)
  const fault = world.chance.pick(['crash', 'pause', 'cut', 'outage', 'shutdown'] as const)
  if (fault === 'shutdown') return fleet.shutDown(gateway)
  if (fault !== 'outage') return gateway.host[fault]()
  const ms = world.chance.between(500, 8000)
  return serving.map(({ host }) => host.cut(ms))
}

async function storm(stage: Stage, operators: Operators): Promise<void> {
  const { world, weather, fleet } = stage
  const recruiter = new Recruiter(stage)
  const agents = new Agents(stage, recruiter.keys)
  world.spawn(recruiter.add())
  const script: [times: number, act: () => unknown][] = [
    [10, () => agents.burst()],
    [1, () => agents.cancel()],
    [2, () => agents.report()],
    [1, () => disown(stage)],
    [2, () => agents.mint()],
    [1, () => agents.revoke()],
    [6, () => operators.approve()],
    [1, () => operators.reject()],
    [2, () => operators.resolveAny()],
    [1, () => operators.reverse()],
    [1, () => operators.restrain()],
    [1, () => operators.override()],
    [1, () => operators.correct()],
    [1, () => operators.confirm()],
    [1, () => recruiter.change()],
    [2, () => recruiter.rekey()],
    [1, () => recruiter.replace()],
    [weather.publications, () => operators.publish()],
    [weather.mishaps, () => mishap(stage)],
    [8, () => fleet.replenish()],
  ]
  for (const [times, act] of script) {
    for (let time = 0; time < times; time++) world.after(world.chance.between(0, STORM_MS), act)
  }
  await world.sleep(STORM_MS + 1)
}

async function untilServing({ world, fleet }: Stage): Promise<void> {
  do {
    fleet.replenish()
    await world.sleep(500)
  } while (fleet.serving.length === 0)
}

/** Whether the gate must end this call without anyone's help. */
function endsByItself({ referee }: Stage, { state, request }: Life): boolean {
  const { tool, credential } = request
  if (state !== 'in_doubt' || tool === 'refund' || tool === 'complete') return true
  return tool === 'transfer' && referee.truth.editionFor(credential).transfersAreProbed
}

async function calm(stage: Stage, operators: Operators): Promise<void> {
  const { world } = stage
  world.isCalm = true
  world.note('calm')
  await world.sleep(LULL_MS / 2)
  await untilServing(stage)
  await world.sleep(LULL_MS / 2)
  await checkEveryCounter(stage)
  const open = (): Life[] => callsThatAre(stage, 'pending', 'released', 'in_doubt')
  for (const deadline = world.now + LONGEST_TIDYING_MS; open().length > 0; await world.sleep(2000)) {
    const [{ id, state }] = open() as [Life]
    if (world.now > deadline) return world.fail('nothing left over', `${id} is still ${state}.`)
    await untilServing(stage)
    for (const life of open()) if (!endsByItself(stage, life)) world.spawn(operators.resolve(life.id))
  }
  // A gateway may still carry the success of a call that has failed meanwhile, and rounds are rare in the calm.
  // Carried past retention, it would find its call deleted, and be booked again by design.
  for (const { host, core } of stage.fleet.serving) host.after(0, () => core?.upkeep())
  await world.sleep(1000)
}

/** Stops the gateways' own rounds, so that the clock can leap past retention. */
async function outlastRetention({ world, fleet }: Stage): Promise<void> {
  for (const { host } of fleet.serving) host.pause(RETENTION.callsMs)
  await world.sleep(RETENTION.callsMs + 100)
  await fleet.ask((core) => core.upkeep())
}

export async function simulate(seed: number): Promise<World> {
  const stage = setStage(seed)
  const { world } = stage
  const operators = new Operators(stage)
  await world.run(async () => {
    await untilServing(stage)
    await storm(stage, operators)
    await calm(stage, operators)
    stage.answers.checkAgainstEffects()
    await checkEveryCounter(stage)
    await checkBooks(stage)
    await outlastRetention(stage)
    await checkNothingIsLeft(stage)
  })
  await checkJournal(stage)
  if (world.violation === undefined && seed % AUDIT_EVERY === 0) await checkAudit(stage)
  return world
}
