// The usual ways to put a budget around an effect. None keeps a record of its calls.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Redis } from 'ioredis'
import { allows, type Debit } from './cedar-rules.ts'

export interface Answer {
  readonly status: number
  readonly body: string
}

/** Resolves with undefined when the debit is denied. */
export type Strategy = (debit: Debit, act: () => Promise<Answer>) => Promise<Answer | undefined>

const succeeded = (answer: Answer): boolean => answer.status < 300

/** Read the spend, ask Cedar, act, add to the spend. Calls that overlap read the same number. */
function unsafe(redis: Redis): Strategy {
  return async (debit, act) => {
    if (!allows(debit, Number(await redis.get(debit.agent.team)))) return undefined
    const answer = await act()
    if (succeeded(answer)) await redis.incrby(debit.agent.team, debit.amount)
    return answer
  }
}

/**
 * The same under one lock in Redis. Calls queue in the process first, so nobody polls for the lock, and the
 * read and the write travel with the lock's own two commands.
 */
function lock(redis: Redis): Strategy {
  const locked: Strategy = async (debit, act) => {
    const { team } = debit.agent
    const [taken, spent] = await Promise.all([redis.set('lock', '1', 'PX', 30_000, 'NX'), redis.get(team)])
    if (taken === null) return sleep(1).then(() => locked(debit, act))
    let answer: Answer | undefined
    try {
      if (allows(debit, Number(spent))) answer = await act()
      return answer
    } finally {
      await Promise.all([answer && succeeded(answer) && redis.incrby(team, debit.amount), redis.del('lock')])
    }
  }
  let queue: Promise<unknown> = Promise.resolve()
  return (debit, act) => {
    const turn = queue.then(() => locked(debit, act))
    queue = turn.catch(() => undefined)
    return turn
  }
}

const RESERVE_IF_UNCHANGED = `
local version, spent = unpack(redis.call('HMGET', KEYS[1], 'version', 'spent'))
if tonumber(version or 0) ~= tonumber(ARGV[1]) then return {0, tonumber(version), tonumber(spent)} end
return {1, redis.call('HINCRBY', KEYS[1], 'version', 1), redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])}`

type Reserving = Redis & { reserve(key: string, version: number, amount: number): Promise<number[]> }

/** Reserve only if nothing changed since the read, else ask Cedar again. A conflict brings the new state back. */
function version(redis: Redis): Strategy {
  redis.defineCommand('reserve', { numberOfKeys: 1, lua: RESERVE_IF_UNCHANGED })
  return async (debit, act) => {
    const { team } = debit.agent
    let [seen = 0, spent = 0] = (await redis.hmget(team, 'version', 'spent')).map(Number)
    let reserved: number | undefined
    while (!reserved) {
      if (!allows(debit, spent)) return undefined
      ;[reserved, seen = 0, spent = 0] = await (redis as Reserving).reserve(team, seen, debit.amount)
    }
    const answer = await act()
    if (!succeeded(answer)) await redis.hincrby(team, 'spent', -debit.amount)
    return answer
  }
}

export const STRATEGIES = { unsafe, lock, version }

export type BaselineName = 'bare' | keyof typeof STRATEGIES
