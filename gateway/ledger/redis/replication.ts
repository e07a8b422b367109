import type { Redis } from 'ioredis'
import type { RedisStoreConfig } from '../../config/config.ts'
import { LedgerUnavailable } from '../ledger.ts'
import { storeError } from '../opening.ts'
import { Connection, refusalOf, slotOf } from './connection.ts'
import { infoField } from './inspect.ts'
import { Members } from './members.ts'
import { KEY_COUNT, SCRIPTS } from './scripts.ts'
import type { Position, RawReply, Shard } from './shard.ts'

/** How soon a wait for all replicas finds out that the missing one has been marked down. */
const LOOK_AGAIN_MS = 250

interface Waiter {
  readonly shard: Shard
  readonly position: Position
  resolve(): void
  reject(error: LedgerUnavailable): void
}

const unconfirmed = (reason: string): LedgerUnavailable =>
  new LedgerUnavailable(`The step is not known to be replicated. ${reason}`, true).summarized(
    'The step is not known to be replicated (wait_replicas).',
  )

/**
 * `wait_replicas`. WAIT blocks its connection, so it has one of its own, and steps go on meanwhile.
 * Each primary has one WAIT at a time, which covers all that was applied before it was sent.
 */
export class Replication {
  readonly #connection: Connection
  readonly #replicas: number | Members
  readonly #waitMs: number
  /** A primary is listed while it has a WAIT under way, with those who need the next. */
  readonly #queues = new Map<Redis, Waiter[]>()

  constructor(store: RedisStoreConfig, timeoutMs: number) {
    const { waitReplicas } = store
    this.#connection = new Connection(store, timeoutMs)
    this.#replicas = waitReplicas === 'all' ? new Members(store, this.#connection, timeoutMs) : waitReplicas
    // A step may sit out the round before its own.
    this.#waitMs = Math.ceil(timeoutMs * 0.4)
  }

  /** Finds out at start, and not at the first call, if this Redis or its user cannot do what it takes. */
  async open(): Promise<void> {
    const connection = this.#connection
    const members = this.#replicas instanceof Members ? this.#replicas : undefined
    await connection.open()
    const tries = connection
      .primaries()
      .map((primary) => connection.send(() => Promise.all([primary.wait(0, 1), members && primary.info()])))
    await Promise.all([...tries, members?.check()]).catch((error: Error) => {
      const message = `wait_replicas cannot be used. ${error.message}`
      if (!/NOPERM|NOAUTH|WRONGPASS|ERR /.test(message)) throw new LedgerUnavailable(message, false)
      throw storeError(message, 'Allow the command. If the service does not offer it, remove wait_replicas.')
    })
  }

  /** Resolves when enough replicas have the shard's history up to this position. */
  confirm(shard: Shard, position: Position): Promise<void> {
    return new Promise((resolve, reject) => {
      const primary = this.#connection.primaryFor(shard.keys[0] as string)
      if (primary === undefined) throw unconfirmed(`Shard ${shard.number} has no known primary.`)
      const waiter = { shard, position, resolve, reject }
      const queue = this.#queues.get(primary)
      if (queue) queue.push(waiter)
      else void this.#serve(primary, [waiter])
    })
  }

  close(): void {
    this.#connection.close()
    if (this.#replicas instanceof Members) this.#replicas.close()
  }

  async #serve(primary: Redis, queue: Waiter[]): Promise<void> {
    this.#queues.set(primary, queue)
    while (queue.length > 0) {
      const waiters = queue.splice(0)
      await this.#round(primary, waiters).catch((error: Error) => {
        if (refusalOf(error) === 'MOVED') this.#connection.findPrimaries()
        for (const waiter of waiters) waiter.reject(unconfirmed(error.message))
      })
    }
    this.#queues.delete(primary)
  }

  async #round(primary: Redis, waiters: readonly Waiter[]): Promise<void> {
    const shards = [...new Set(waiters.map(({ shard }) => shard))]
    const replicas = this.#replicas
    const markAll = () => Promise.all(shards.map((shard) => mark(primary, shard, waiters)))
    const marks =
      replicas instanceof Members
        ? await this.#waitForAll(primary, markAll, replicas, shards)
        : await this.#waitForSome(primary, markAll, replicas)
    const found = new Set(marks.flat())
    for (const waiter of waiters) {
      if (found.has(waiter)) {
        waiter.shard.witness(waiter.position)
        waiter.resolve()
      } else waiter.reject(unconfirmed('The primary changed, and the new one does not have it.'))
    }
  }

  async #waitForSome<Marks>(primary: Redis, markAll: () => Promise<Marks>, wanted: number): Promise<Marks> {
    // Sent in one go and never again, so that the marks and the WAIT that answer shared one socket.
    const [marks, replicas] = await this.#connection.send(() =>
      Promise.all([markAll(), primary.wait(wanted, this.#waitMs)]),
    )
    if (replicas >= wanted) return marks
    throw new Error(`${replicas} of ${wanted} replicas (wait_replicas) answered in ${this.#waitMs} ms.`)
  }

  /** WAIT counts any replicas, so the primary's INFO has to show that the right ones are far enough. */
  async #waitForAll<Marks>(
    primary: Redis,
    markAll: () => Promise<Marks>,
    members: Members,
    shards: readonly Shard[],
  ): Promise<Marks> {
    const deadline = performance.now() + this.#waitMs
    const slots = shards.map(({ keys }) => slotOf(keys[0] as string))
    const info = () => primary.info('replication')
    const [before, marks] = await this.#connection.send(() => Promise.all([info(), markAll()]))
    const socket = primary.stream
    const address = { host: socket.remoteAddress ?? '', port: socket.remotePort ?? 0 }
    let wanted = Math.max(1, (await members.promotable(address, slots, deadline)).length)
    while (true) {
      const [, after] = await this.#connection.send(() =>
        Promise.all([primary.wait(wanted, LOOK_AGAIN_MS), info()]),
      )
      if (primary.stream !== socket) throw new Error('The connection to the primary was lost.')
      const reached = replicasPast(before, after)
      const promotable = await members.promotable(address, slots, deadline)
      const missing = promotable.filter((names) => !names.some((name) => reached.includes(name)))
      if (missing.length === 0 && reached.length > 0) return marks
      if (performance.now() >= deadline) {
        const who = missing.map(([name]) => name).join(', ') || 'any replica'
        throw new Error(`No word came from ${who} in ${this.#waitMs} ms (wait_replicas: all).`)
      }
      wanted = reached.length + 1
    }
  }
}

/** The addresses of the replicas that, by the second INFO, have all that the primary had at the first. */
function replicasPast(before: string, after: string): string[] {
  const isSameHistory = infoField(before, 'master_replid') === infoField(after, 'master_replid')
  if (!isSameHistory || infoField(before, 'role') !== 'master') throw new Error('The primary changed.')
  const needed = Number(infoField(before, 'master_repl_offset'))
  return [...after.matchAll(/^slave\d+:ip=(.+?),port=(\d+),state=online,offset=(\d+)/gm)]
    .filter(([, , , offset]) => Number(offset) > needed)
    .map(([, host, port]) => `${host}:${port}`)
}

/** Gives those of the shard's waiters whose position this primary has. */
async function mark(primary: Redis, shard: Shard, waiters: readonly Waiter[]): Promise<Waiter[]> {
  const own = waiters.filter((waiter) => waiter.shard === shard)
  const args = shard.keysAndArgs([JSON.stringify(own.map(({ position }) => position))])
  const [, , , , , found] = (await primary.eval(SCRIPTS.mark, KEY_COUNT, ...args)) as RawReply<number[]>
  return own.filter((_waiter, place) => found[place] === 1)
}
