import type { Head, Ledger, Snapshot } from '../ledger/ledger.ts'
import { shardOf } from '../model/keys.ts'
import type { Step, StepResult } from '../model/step.ts'
import { Draft } from './draft.ts'
import type { Runtime } from './runtime.ts'
import { ShardCache } from './shard-cache.ts'
import type { View } from './view.ts'

interface Shard {
  readonly cache: ShardCache
  /** The ledger's time less this process's monotonic time, as of the last reply. */
  clockOffset: number | undefined
}

/** The ledger, with a memory of its replies: state to plan the next step on, and the time. */
export class Store {
  readonly ledger: Ledger
  /** Names this process among the gateways, and starts each of its step ids. */
  readonly gatewayId: string
  readonly #runtime: Runtime
  readonly #shards: readonly Shard[]
  #steps = 0

  constructor(ledger: Ledger, runtime: Runtime) {
    this.ledger = ledger
    this.gatewayId = runtime.hex(12)
    this.#runtime = runtime
    this.#shards = Array.from({ length: ledger.shards }, () => ({
      cache: new ShardCache(ledger.shards),
      clockOffset: undefined,
    }))
  }

  get shards(): number[] {
    return [...this.#shards.keys()]
  }

  shardOf(tenant: string): number {
    return shardOf(tenant, this.#shards.length)
  }

  /** A shard that has not answered yet borrows the time of shard 0, without which no gateway starts. */
  now(shard: number): number {
    const offset = this.#shard(shard).clockOffset ?? this.#shard(0).clockOffset ?? 0
    return Math.round(this.#runtime.monotonic() + offset)
  }

  view(shard: number): View {
    return this.#shard(shard).cache
  }

  stepId(): string {
    return this.gatewayId + (this.#steps++).toString(36)
  }

  draft(shard: number, id: string = this.stepId()): Draft {
    return new Draft(id, this.view(shard), this.now(shard))
  }

  async apply(shard: number, step: Step): Promise<StepResult> {
    const result = await this.ledger.apply(shard, step)
    // A repeat tells when the step was first applied, not the time now.
    if (result.kind !== 'repeated') this.#heard(shard, result.at)
    this.#shard(shard).cache.learn(step, result)
    return result
  }

  async read(shard: number, records: readonly string[], counters: readonly string[] = []): Promise<Snapshot> {
    const snapshot = await this.ledger.read(shard, records, counters)
    this.#heard(shard, snapshot.at)
    const { cache } = this.#shard(shard)
    for (const [position, key] of records.entries()) cache.remember(key, snapshot.records[position])
    return snapshot
  }

  async head(shard: number): Promise<Head> {
    const head = await this.ledger.head(shard)
    this.#heard(shard, head.at)
    return head
  }

  #heard(shard: number, at: number): void {
    this.#shard(shard).clockOffset = at - this.#runtime.monotonic()
  }

  #shard(shard: number): Shard {
    return this.#shards[shard] as Shard
  }
}
