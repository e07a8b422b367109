// The ways of running Redis, each with its own faults.

import { setTimeout as sleep } from 'node:timers/promises'
import {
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
import { until } from './until.ts'

export interface Topology {
  /** As in holdgate.yaml. */
  readonly store: object
  readonly faults: readonly Fault[]
}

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
const OUSTINGS: Record<string, (primary: TestRedis, replaced: () => Promise<void>) => Promise<void>> = {
  async 'kill -9'(primary, replaced) {
    await primary.kill()
    await replaced()
    await primary.restart()
  },
  SIGSTOP: paused,
}

async function single(rig: Rig): Promise<Topology> {
  const primary = await stoppedAtEnd(rig, startRedis({ config: { ...PERSISTENT, appendfsync: 'always' } }))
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
  ]
  return { store: { url: proxy.url }, faults }
}

async function sentinel(rig: Rig, replicas: number): Promise<Topology> {
  const options = { replicas, downAfterMs: DOWN_AFTER_MS, config: PERSISTENT }
  const group = await stoppedAtEnd(rig, startSentinel(options))
  const order = (): Promise<unknown> => group.sentinel.client.call('SENTINEL', 'FAILOVER', group.name)

  const failover = (name: string, oust: (typeof OUSTINGS)[string]): Fault => ({
    name: `Sentinel: failover ${name}`,
    async strike() {
      const old = await group.primary()
      await oust(old, () => until('Sentinel has failed over', async () => (await group.primary()) !== old))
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
    failover('on command', async (_primary, replaced) => {
      await until('Sentinel takes the order', async () => (await order()) === 'OK')
      await replaced()
    }),
  ]
  return { store: { sentinel: { name: group.name, nodes: [addressOf(group.sentinel)] } }, faults }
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
    oust: (primary: TestRedis, replica: TestRedis) => Promise<void>,
  ): Fault => ({
    name: `Cluster: failover ${name}`,
    async strike(chance) {
      const [primary, replica] = await pickPair(chance)
      await oust(primary, replica)
      await untilReplicating(replica, primary)
    },
  })
  const promoted = (replica: TestRedis): Promise<void> =>
    until('a replica is promoted', () => isPrimary(replica))
  const faults = [
    ...Object.entries(OUSTINGS).map(([how, oust]) =>
      failover(`after ${how}`, (primary, replica) => oust(primary, () => promoted(replica))),
    ),
    failover('on command', async (_primary, replica) => {
      await replica.client.call('CLUSTER', 'FAILOVER')
      await promoted(replica)
    }),
  ]
  return { store: { cluster: nodes.map(addressOf), shards: SHARDS }, faults }
}

export const TOPOLOGIES = {
  single,
  sentinel: (rig: Rig) => sentinel(rig, 1),
  cluster,
  /** More replicas than `wait_replicas`, so the promoted one can lack a confirmed hold. It is expected to fail. */
  'spare-replica': (rig: Rig) => sentinel(rig, 2),
}
export type TopologyName = keyof typeof TOPOLOGIES
