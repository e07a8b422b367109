import { expect, it } from 'vitest'
import { recordingLog } from '../../../test/support/ledger.ts'
import { inspectServers } from './inspect.ts'

// One machine has one version of Redis, so the others are stand-ins.
it.each([
  ['7.0.15', true, 1],
  ['7.2.3', true, 1],
  ['7.2.4', true, 0],
  ['7.2.11', true, 0],
  ['10.0.0', true, 0],
  ['7.0.15', false, 0],
])('on Redis %s, with a Cluster %s, warns %i times of resharding', async (version, isCluster, count) => {
  const info = `redis_version:${version}\r\nmaxmemory_policy:noeviction\r\naof_enabled:1\r\n`
  const primary = { options: { host: 'node', port: 6379 }, info: async () => info }
  const connection = { name: 'Redis', primaries: () => [primary], send: (command) => command() }
  const log = recordingLog()

  await inspectServers(
    connection,
    { cluster: isCluster ? [primary.options] : undefined, waitReplicas: 0 },
    log,
  )

  const warning = expect.stringContaining(`is version ${version}: a failover after resharding`)
  expect(log.lines).toEqual(Array(count).fill(warning))
})
