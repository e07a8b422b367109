// The ways of running the ledger, each with its own faults.

import { setTimeout as sleep } from 'node:timers/promises'
import { falseClock } from '../../test/support/false-clock.ts'
import {
  type Host,
  startCluster,
  startProxy,
  startRedis,
  startReplica,
  startSentinel,
  type TestRedis,
  untilReplicating,
} from '../../test/support/redis.ts'
import type { Rig } from '../rig/rig.ts'
import type { Chance } from './chance.ts'
import type { Fault } from './faults.ts'
import { isInSandbox, mountDisk, Network } from './sandbox.ts'
import { until } from './until.ts'

export interface Topology {
  /** As in holdgate.yaml. */
  readonly store: object | string
  readonly faults: readonly Fault[]
  /** If they are not on loopback. */
  readonly hosts?: { readonly gateways: readonly Host[]; readonly bank: string } | undefined
  /** What its servers believe. When calls stop, this tells a broken store from a broken gateway. */
  views?(): Promise<string[]>
}

/** Resolves once the bank has had many more effects. */
type Served = () => Promise<void>

const PERSISTENT = { appendonly: 'yes', appendfsync: 'everysec' }
const DOWN_AFTER_MS = 2000
const SHARDS = 6

const addressOf = ({ host, port }: TestRedis): string => `${host}:${port}`

async function stoppedAtEnd<T extends { stop(): Promise<void> }>(rig: Rig, starting: Promise<T>): Promise<T> {
  const started = await starting
  rig.atEnd(() => started.stop())
  return started
}

async function paused(node: TestRedis, meanwhile: () => Promise<unknown>): Promise<void> {
  node.signal('SIGSTOP')
  await meanwhile().finally(() => node.signal('SIGCONT'))
}

/** Takes a primary away until `replaced` resolves, and brings it back. */
type Ousting = (primary: TestRedis, replaced: () => Promise<void>, chance: Chance) => Promise<void>

const OUSTINGS: Record<string, Ousting> = {
  async 'kill -9'(primary, replaced) {
    await primary.kill()
    await replaced()
    await primary.restart()
  },
  SIGSTOP: paused,
}

function outOfMemory(primary: (chance: Chance) => TestRedis | Promise<TestRedis>): Fault {
  return {
    name: 'Redis: out of memory',
    async strike(chance) {
      const { client } = await primary(chance)
      await client.config('SET', 'maxmemory', 1)
      await sleep(chance.between(500, 2000))
      await client.config('SET', 'maxmemory', 0)
    },
  }
}

async function embedded(rig: Rig): Promise<Topology> {
  const store = rig.folder()
  if (!isInSandbox) return { store, faults: [] }
  const whileFull = await mountDisk(rig, store)
  const strike = (chance: Chance) => whileFull(() => sleep(chance.between(500, 2000)))
  return { store, faults: [{ name: 'Embedded: the disk is full', strike }] }
}

async function single(rig: Rig): Promise<Topology> {
  const clock = falseClock(rig.folder())
  const config = { ...PERSISTENT, appendfsync: 'always' }
  const primary = await stoppedAtEnd(rig, startRedis({ config, on: clock?.host }))
  const replica = await stoppedAtEnd(rig, startReplica(primary))
  const proxy = await stoppedAtEnd(rig, startProxy(primary))
  const faults: Fault[] = [
    {
      name: 'Redis: kill -9 and restart',
      async strike() {
        await primary.restart()
        await untilReplicating(primary, replica)
      },
    },
    {
      name: 'Redis: replies dropped',
      async strike(chance) {
        proxy.dropReplies(true)
        await sleep(chance.between(200, 3000))
        proxy.dropReplies(false)
      },
    },
    { name: 'Redis: connections cut', strike: async () => proxy.cut() },
    {
      name: 'Redis: SIGSTOP of the replica',
      strike: (chance) => paused(replica, () => sleep(chance.between(2200, 3000))),
    },
    outOfMemory(() => primary),
  ]
  if (clock) {
    faults.push({
      name: 'Redis: its clock is two days ahead',
      async strike() {
        const isAhead = async () => Number((await primary.client.time())[0]) * 1000 > Date.now() + 60_000
        clock.set('+2d')
        await until('the clock has jumped', isAhead)
        await sleep(1000)
        clock.set('+0')
        await until('the clock is right', async () => !(await isAhead()))
      },
    })
  }
  return { store: { url: proxy.url, wait_replicas: 1 }, faults }
}

async function sentinel(rig: Rig, layout: Parameters<typeof startSentinel>[0]) {
  const options = { ...layout, downAfterMs: DOWN_AFTER_MS, config: PERSISTENT }
  const group = await stoppedAtEnd(rig, startSentinel(options))
  const order = (): Promise<unknown> => group.sentinel.client.call('SENTINEL', 'FAILOVER', group.name)

  const onCommand: Ousting = async (_primary, replaced) => {
    await until('Sentinel takes the order', async () => (await order()) === 'OK')
    await replaced()
  }

  const failover = (name: string, oust: Ousting): Fault => ({
    name: `Sentinel: failover ${name}`,
    async strike(chance) {
      const old = await group.primary()
      await oust(
        old,
        () => until('Sentinel has failed over', async () => (await group.primary()) !== old),
        chance,
      )
      const next = await group.primary()
      // Sentinel would do this itself, ten seconds later.
      await until(
        'the old primary follows',
        async () => (await old.client.replicaof(next.host, next.port)) !== null,
      )
      for (const node of group.nodes) if (node !== next) await untilReplicating(next, node)
    },
  })
  const faults = [
    ...Object.entries(OUSTINGS).map(([how, oust]) => failover(`after ${how}`, oust)),
    failover('on command', onCommand),
    failover('on command, with writes paused', async (primary, replaced, chance) => {
      await primary.client.client('PAUSE', 20_000, 'WRITE')
      await onCommand(primary, replaced, chance)
      await primary.client.client('UNPAUSE')
    }),
  ]
  const store = {
    sentinel: { name: group.name, nodes: group.sentinels.map(addressOf) },
    wait_replicas: 'all',
  }
  return { store, faults, group, failover }
}

/** A primary, two replicas and three Sentinels. In the sandbox each of them, and each gateway, has its own host. */
async function spareReplica(rig: Rig, served: Served): Promise<Topology> {
  const network = isInSandbox ? await new Network(rig).open() : undefined
  const hosts = await network?.addHosts(6)
  const { store, faults, group, failover } = await sentinel(rig, { replicas: 2, sentinels: 3, hosts })
  const aReplica = (primary: TestRedis, chance: Chance) =>
    chance.pick(group.nodes.filter((node) => node !== primary))
  faults.push({
    name: 'Sentinel: kill -9 of one replica, and calls go on',
    async strike(chance) {
      const replica = aReplica(await group.primary(), chance)
      await replica.kill()
      await served()
      await replica.restart()
      await untilReplicating(await group.primary(), replica)
    },
  })
  if (network === undefined || hosts === undefined) return { store, faults }

  const gateways = await network.addHosts(3)
  faults.unshift(
    failover('in a partition', (primary, replaced, chance) => {
      const cutOff = [primary, aReplica(primary, chance), group.sentinels.at(-1)].map((node) => node?.host)
      const isCutOff = (host: Host): boolean => cutOff.includes(host.address) || host === gateways[0]
      const all = [...hosts, ...gateways]
      return network.partitioned(
        all.filter(isCutOff),
        all.filter((host) => !isCutOff(host)),
        replaced,
      )
    }),
  )
  return { store, faults, hosts: { gateways, bank: network.address } }
}

async function cluster(rig: Rig): Promise<Topology> {
  const config = {
    ...PERSISTENT,
    'cluster-replica-validity-factor': 0,
    'cluster-require-full-coverage': 'no',
  }
  const group = await stoppedAtEnd(rig, startCluster({ replicas: 1, downAfterMs: DOWN_AFTER_MS, config }))
  const { nodes } = group
  const isPrimary = async (node: TestRedis): Promise<boolean> => (await node.client.role())[0] === 'master'

  async function pickPair(chance: Chance): Promise<[primary: TestRedis, replica: TestRedis]> {
    const primary = await group.primaryOf(`{${chance.between(0, SHARDS - 1)}}`)
    return [primary, nodes[(nodes.indexOf(primary) + nodes.length / 2) % nodes.length] as TestRedis]
  }
  const failover = (
    name: string,
    oust: (primary: TestRedis, replica: TestRedis, chance: Chance) => Promise<void>,
  ): Fault => ({
    name: `Cluster: failover ${name}`,
    async strike(chance) {
      const [primary, replica] = await pickPair(chance)
      await oust(primary, replica, chance)
      await untilReplicating(replica, primary)
    },
  })
  const promoted = (replica: TestRedis): Promise<void> =>
    until('a replica is promoted', () => isPrimary(replica))
  const faults = [
    ...Object.entries(OUSTINGS).map(([how, oust]) =>
      failover(`after ${how}`, (primary, replica, chance) => oust(primary, () => promoted(replica), chance)),
    ),
    failover('on command', async (_primary, replica) => {
      await replica.client.call('CLUSTER', 'FAILOVER')
      await promoted(replica)
    }),
    outOfMemory(async (chance) => (await pickPair(chance))[0]),
    {
      name: 'Cluster: a shard moves, and the importing node pauses',
      async strike(chance: Chance) {
        const key = `{${chance.between(0, SHARDS - 1)}}`
        const from = await group.primaryOf(key)
        const roles = await Promise.all(nodes.map(isPrimary))
        const to = chance.pick(nodes.filter((node, place) => roles[place] && node !== from))
        const finish = await group.beginMoving(key, to)
        await paused(to, () => sleep(chance.between(200, 800)))
        await finish()
        for (const node of nodes)
          await until('all know of the move', async () => (await group.primaryOf(key, node)) === to)
      },
    },
  ]
  async function viewOf(node: TestRedis): Promise<string> {
    const asked = node.client.call('CLUSTER', 'NODES').catch(String)
    return `${addressOf(node)} says:\n${await Promise.race([asked, sleep(DOWN_AFTER_MS, 'nothing')])}`
  }
  const store = { cluster: nodes.map(addressOf), shards: SHARDS, wait_replicas: 'all' }
  return { store, faults, views: () => Promise.all(nodes.map(viewOf)) }
}

export const TOPOLOGIES = {
  'spare-replica': spareReplica,
  cluster,
  sentinel: (rig) => sentinel(rig, { replicas: 1 }),
  single,
  embedded,
} satisfies Record<string, (rig: Rig, served: Served) => Promise<Topology>>
export type TopologyName = keyof typeof TOPOLOGIES
