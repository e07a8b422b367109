// What the servers say of themselves at start. INFO has it all, and is allowed where CONFIG often is not.

import type { Redis } from 'ioredis'
import type { RedisStoreConfig } from '../../config/config.ts'
import type { Log } from '../../telemetry/log.ts'
import { storeError } from '../opening.ts'
import type { Connection } from './connection.ts'

const OLDEST_MAJOR = 7
/** It has the fix of redis/redis#12564. Valkey gives this as its `redis_version`. */
const SAFE_TO_RESHARD = '7.2.4'
/** The volatile policies evict only keys with a time to live, and ours have none. */
const KEEPS_OUR_KEYS = /^(noeviction$|volatile-)/

export const infoField = (info: string, key: string): string | undefined =>
  new RegExp(`^${key}:(.*)$`, 'm').exec(info)?.[1]

async function inspect(
  connection: Connection,
  primary: Redis,
  store: RedisStoreConfig,
  log: Log,
): Promise<void> {
  const name = store.cluster ? `Redis at ${primary.options.host}:${primary.options.port}` : connection.name
  const info = await connection.send(() => primary.info()).catch(() => '')
  const field = (key: string): string | undefined => infoField(info, key)

  const version = field('redis_version')
  if (Number.parseInt(version ?? '', 10) < OLDEST_MAJOR) {
    throw storeError(`${name} is version ${version}.`, `Use Redis ${OLDEST_MAJOR} or later, or Valkey.`)
  }
  if (field('cluster_enabled') === '1' && !store.cluster) {
    throw storeError(`${name} is a node of a Cluster.`, 'List it under store.cluster.')
  }
  if (store.cluster && version && version.localeCompare(SAFE_TO_RESHARD, 'en', { numeric: true }) < 0) {
    log.warn(
      `${name} is version ${version}: a failover after resharding can delete a shard. Use Redis ${SAFE_TO_RESHARD} or later, or Valkey.`,
    )
  }
  const policy = field('maxmemory_policy')
  if (policy === undefined) {
    log.warn(
      `${name} does not tell its settings. Make sure of maxmemory-policy noeviction and appendonly yes.`,
    )
  } else if (!KEEPS_OUR_KEYS.test(policy)) {
    throw storeError(
      `${name} has maxmemory-policy ${policy}, and an evicted meter would forget what was spent.`,
      'Set maxmemory-policy to noeviction, or to one that begins with volatile.',
    )
  }
  if (field('aof_enabled') === '0') {
    log.warn(`${name} has appendonly no: a restart forgets what was spent since its last snapshot.`)
  }
  const { waitReplicas } = store
  const replicas = Number(field('connected_slaves'))
  const mismatch = `${name} has ${replicas} replicas and wait_replicas is ${waitReplicas}`
  if (replicas < (waitReplicas === 'all' ? 1 : waitReplicas)) log.warn(`${mismatch}: calls will be refused.`)
  else if (waitReplicas !== 'all' && waitReplicas > 0 && replicas > waitReplicas) {
    const enough = store.sentinel || store.cluster ? 'all' : replicas
    log.warn(
      `${mismatch}: a failover can promote one that lacks confirmed holds. Set wait_replicas to ${enough}.`,
    )
  }
}

export async function inspectServers(
  connection: Connection,
  store: RedisStoreConfig,
  log: Log,
): Promise<void> {
  await Promise.all(connection.primaries().map((primary) => inspect(connection, primary, store, log)))
}
