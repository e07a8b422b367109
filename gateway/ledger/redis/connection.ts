import { Cluster, Command, type Redis } from 'ioredis'
import type { RedisStoreConfig } from '../../config/config.ts'
import type { Log } from '../../telemetry/log.ts'
import { LedgerUnavailable } from '../ledger.ts'
import { type Client, createClient, createNodeClient } from './client.ts'
import { type Argument, ScriptCommand } from './script-command.ts'
import { KEY_COUNT, SCRIPTS, type ScriptName } from './scripts.ts'

/** Errors with which Redis turns a command away before it runs, and our own for an unknown format. */
const REFUSAL =
  /^(READONLY|OOM|LOADING|BUSY|MASTERDOWN|CLUSTERDOWN|MISCONF|NOREPLICAS|NOAUTH|NOPERM|MOVED|ASK|TRYAGAIN|FORMAT)\b/
const INSIDE_SCRIPT = /user_script|script: /
const REDIRECTED = /^Too many Cluster redirections.*?ReplyError: /
const CLOSED = /^Connection is closed/
const NOT_WRITTEN = /enableOfflineQueue options is false/

/** Redis's code for why it turned the command away, such as `OOM`. */
export function refusalOf(error: unknown): string | undefined {
  return error instanceof LedgerUnavailable ? (error.cause as { refusal?: string })?.refusal : undefined
}

export const slotOf = (key: string): number => new Command('get', [key]).getSlot() as number

/** A link to Redis that reconnects by itself, and whose every failure is a LedgerUnavailable. */
export class Connection {
  readonly name: string
  readonly #client: Client
  readonly #store: RedisStoreConfig
  readonly #timeoutMs: number
  #lastProblem = 'the connection was closed'
  #isClosed = false
  #onRecovery: (() => void) | undefined

  constructor(store: RedisStoreConfig, timeoutMs: number) {
    this.#client = createClient(store, timeoutMs)
    this.name = this.#client.name
    this.#store = store
    this.#timeoutMs = timeoutMs
    const note = (error: Error): void => {
      if (!CLOSED.test(error.message)) this.#lastProblem = this.#describe(error)
    }
    this.#client.redis.on('error', note).on('node error', note)
  }

  async open(): Promise<void> {
    const { redis } = this.#client
    let timer: NodeJS.Timeout | undefined
    try {
      await new Promise((resolve, reject) => {
        timer = setTimeout(reject, this.#timeoutMs * 2, new Error('it did not answer in time'))
        redis.once('error', reject)
        redis.connect().then(resolve, reject)
      })
    } catch (error) {
      const cause = (await this.#problemOfFirstNode()) ?? (error as Error)
      throw new LedgerUnavailable(`Cannot connect to ${this.name}: ${this.#describe(cause)}.`, false)
    } finally {
      clearTimeout(timer)
    }
  }

  /** One line when the link is lost, and one when a script next runs, however often it flaps in between. */
  logOutages(log: Log): void {
    this.#client.redis.on('close', () => {
      if (this.#onRecovery || this.#isClosed) return
      log.warn(`Lost ${this.name}. Calls are refused until it is back.`)
      this.#onRecovery = () => log.info(`Connected again to ${this.name}.`)
    })
  }

  close(): void {
    this.#isClosed = true
    this.#lastProblem = 'the ledger is closed'
    this.#client.redis.disconnect()
  }

  async send<Result>(command: (redis: Redis | Cluster) => Promise<Result>): Promise<Result> {
    const { redis } = this.#client
    if (this.#isClosed || redis.status !== 'ready') {
      throw new LedgerUnavailable(`Not connected to ${this.name}: ${this.#lastProblem}.`, false).summarized(
        'Redis cannot be reached.',
      )
    }
    try {
      return await command(redis)
    } catch (thrown) {
      const message = (thrown as Error).message.replace(REDIRECTED, '')
      const refusal = INSIDE_SCRIPT.test(message) ? undefined : REFUSAL.exec(message)?.[1]
      // ioredis's error is not kept as the cause: it carries the command, with callers' arguments.
      throw new LedgerUnavailable(
        `${this.name} ${refusal ? 'refused' : 'failed'}: ${this.#describe(thrown as Error)}.`,
        refusal === undefined && !NOT_WRITTEN.test(message),
        refusal && { refusal },
      ).summarized(refusal ? `Redis refused with ${refusal}.` : 'Redis failed, or did not answer.')
    }
  }

  async script(name: ScriptName, keysAndArgs: readonly Argument[]): Promise<unknown> {
    const reply = await this.send((redis) =>
      (redis.sendCommand(new ScriptCommand(name, keysAndArgs)) as Promise<unknown>).catch((error: Error) => {
        // Redis keeps no script that it has refused, and may have been told to forget them all.
        if (!error.message.startsWith('NOSCRIPT')) throw error
        return redis.eval(SCRIPTS[name], KEY_COUNT, ...keysAndArgs)
      }),
    )
    this.#onRecovery?.()
    this.#onRecovery = undefined
    return reply
  }

  primaries(): Redis[] {
    const { redis } = this.#client
    return redis instanceof Cluster ? redis.nodes('master') : [redis]
  }

  /** The one socket that serves this key, for commands that must share it. */
  primaryFor(key: string): Redis | undefined {
    const { redis } = this.#client
    if (!(redis instanceof Cluster)) return redis
    const address = redis.slots[slotOf(key)]?.[0]
    return this.primaries().find(({ options }) => `${options.host}:${options.port}` === address)
  }

  /** After a slot has moved, `primaryFor` would otherwise be wrong until the next look at the Cluster. */
  findPrimaries(): void {
    const { redis } = this.#client
    if (redis instanceof Cluster && redis.status === 'ready') redis.refreshSlotsCache()
  }

  /** ioredis does not tell why it could not reach a Sentinel or a node of a Cluster, such as a wrong certificate. */
  async #problemOfFirstNode(): Promise<Error | undefined> {
    const [address] = this.#store.cluster ?? this.#store.sentinel?.nodes ?? []
    if (address === undefined) return undefined
    let problem: Error | undefined
    const node = createNodeClient(this.#store, address, this.#timeoutMs).on('error', (error) => {
      problem ??= error
    })
    await node.connect().catch(() => {})
    node.disconnect()
    return problem
  }

  #describe(error: Error & { lastNodeError?: Error; code?: string }): string {
    if (error.name === 'MaxRetriesPerRequestError') return 'the connection was lost before it answered'
    if (CLOSED.test(error.message)) return this.#lastProblem
    if (error.lastNodeError) return this.#describe(error.lastNodeError)
    const text = (error.message || error.code || error.name).trim().replace(/\.$/, '')
    const { password } = this.#client
    return password ? text.replaceAll(password, '***') : text
  }
}
