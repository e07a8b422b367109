// Makes sure of a Redis 7 or Valkey server for tests and benchmarks. Run directly, it prints the file.
import { spawnSync } from 'node:child_process'
import { realpathSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { ensureProgram } from './ensure-program.mjs'

function isRecent(file) {
  const { stdout } = spawnSync(file, ['--version'], { encoding: 'utf8' })
  return Number(/v=(\d+)/.exec(stdout ?? '')?.[1]) >= 7
}

/** @returns {string} */
export function ensureRedis() {
  return ensureProgram({
    name: 'redis-server',
    aliases: ['valkey-server'],
    env: 'HOLDGATE_REDIS_SERVER',
    accepts: isRecent,
    apt: 'redis-server',
    brew: 'redis',
    conda: 'redis-server>=7',
  })
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  try {
    console.log(ensureRedis())
  } catch (error) {
    console.error(error.message)
    process.exitCode = 1
  }
}
