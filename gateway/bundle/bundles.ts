import { Keyring } from '../identity/keyring.ts'
import { LedgerUnavailable } from '../ledger/ledger.ts'
import type { BundleSource } from '../model/bundle-source.ts'
import { atOnce, inTurns, type Pausable } from '../model/pausable.ts'
import { Refusal, Refused } from '../model/refusal.ts'
import { packing } from '../model/source-text.ts'
import { ABSENT } from '../model/step.ts'
import { compilingPolicies, loadingPolicies } from '../policy/compile.ts'
import type { Policies } from '../policy/policy.ts'
import type { Draft } from '../state/draft.ts'
import type { Runtime } from '../state/runtime.ts'
import type { Store } from '../state/store.ts'
import type { Log } from '../telemetry/log.ts'
import { Bundle, compileBundle } from './bundle.ts'
import { hashing, nextGeneration } from './generation.ts'
import { type Loaded, Notices } from './notices.ts'
import type { Presence } from './presence.ts'
import { forgottenNames } from './renames.ts'
import {
  type BundleText,
  type Pointer,
  parsingBundle,
  readGeneration,
  readGenerationText,
  readPointer,
  type StoredBundle,
  writeBundle,
} from './storage.ts'
import { checkRedactions } from './uses.ts'

const MAX_TRIES = 20
/** A bundle of this many characters is stored packed, and gets a notice: see notices.ts. */
const LARGE_FROM = 500_000

const SUPERSEDED = new Refusal(
  'wrong_state',
  "These files were superseded, so the ledger's bundle stays. Reload to publish them",
)
const OVERTAKEN = new Refusal(
  'wrong_state',
  "The files changed after they were read, so the ledger's bundle stays. Reload to publish them as they are now.",
)

/** Whether a bundle that was published this long ago may come from a later edit of a source's files. */
export type IsOvertaken = (ageMs: number) => boolean

/** A bundle that is ready to be published. */
interface Candidate {
  readonly source: BundleSource
  readonly policies: Policies
  readonly hash: string
  readonly characters: number
}

function* preparing(source: BundleSource, previous: Policies): Pausable<Candidate> {
  const policies = yield* compilingPolicies(source, previous)
  yield
  if (policies !== previous) checkRedactions(source, policies)
  yield
  return { source, policies, ...(yield* hashing(source)) }
}

/** Made to follow the bundle of the version `after`. */
interface Successor extends Loaded {
  readonly after: string | undefined
}

interface Publishing {
  readonly by?: Publisher | undefined
  readonly isOvertaken?: IsOvertaken | undefined
  readonly announced?: Successor | undefined
  /** Given at start, when superseded files give way to any gateway that is alive. */
  readonly presence?: Presence | undefined
}

export interface Publication {
  readonly generation: number
  readonly changed: boolean
  /** Of tools that seem to have been renamed without `formerly`. Absent if there are none. */
  readonly warnings?: readonly string[] | undefined
}

/** Names who publishes, and guards their right to, by the keyring that is being replaced. It may throw. */
export type Publisher = (draft: Draft, keyring: Keyring) => string

/** Keeps this gateway on the ledger's bundle, and publishes new ones. Shard 0 has the last word. */
export class Bundles {
  #current: Bundle
  #stored: StoredBundle | undefined
  readonly #store: Store
  readonly #log: Log
  readonly #runtime: Runtime
  /** Loading and publishing take turns, so that a slow read cannot undo a newer publication. */
  #turn: Promise<unknown> = Promise.resolve()
  #waitingSync: Promise<void> | undefined
  readonly #notices: Notices

  /** Throws ConfigError. Nothing can be released until `start` has put a bundle in the ledger or found one. */
  constructor(store: Store, source: BundleSource, log: Log, runtime: Runtime) {
    this.#runtime = runtime
    this.#store = store
    this.#log = log
    this.#current = compileBundle(source)
    this.#notices = new Notices(
      store,
      runtime,
      () => this.#current,
      (text) => this.#loading(text),
    )
  }

  get current(): Bundle {
    return this.#current
  }

  async start(presence: Presence, isOvertaken?: IsOvertaken): Promise<void> {
    if ((await this.#store.head(0)).halted !== undefined) {
      this.#log.warn('The ledger is halted, so these files were not published. Reload after resuming')
      return this.sync()
    }
    const candidate = await this.#prepare(this.#current.source)
    await this.#inTurn(() => this.#publish(candidate, { isOvertaken, presence })).catch((error) => {
      if (!(error instanceof Refused)) throw error
      this.#log.warn(error.message)
      return this.sync()
    })
  }

  /** Resolves once `current` is no older than the ledger's bundle was when this was asked. */
  sync(): Promise<void> {
    this.#waitingSync ??= this.#inTurn(() => {
      this.#waitingSync = undefined
      return this.#load()
    })
    return this.#waitingSync
  }

  /** Also brings a shard up to date that a publication did not reach. */
  async syncShard(shard: number): Promise<void> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      // The shard is read first, so what shard 0 says afterwards is at least as new.
      const pointer = shard === 0 ? undefined : await readPointer(this.#store, shard)
      await this.sync()
      const stored = this.#stored
      if (pointer === undefined || stored === undefined || pointer.version === stored.version) return
      if (await writeBundle(this.#store, shard, stored, pointer.version)) return
    }
    throw new LedgerUnavailable('The bundle keeps changing.', false)
  }

  /** Once this resolves, no gateway can release a call under an older bundle. */
  async publish(source: BundleSource, by?: Publisher, isOvertaken?: IsOvertaken): Promise<Publication> {
    const candidate = await this.#prepare(source)
    // Publishing needs no notice, and meets any fault again.
    const announced = await this.#announce(candidate).catch(() => undefined)
    const publication = await this.#inTurn(() => this.#publish(candidate, { by, isOvertaken, announced }))
    await Promise.all(this.#store.shards.slice(1).map((shard) => this.syncShard(shard)))
    return publication
  }

  /** An earlier bundle, while the ledger keeps it. */
  async ofGeneration(shard: number, generation: number): Promise<Bundle | undefined> {
    if (generation === this.#current.generation) return this.#current
    const found = await readGeneration(this.#store, shard, generation)
    return found && compileBundle(found.contents.source, { ...found.contents, version: found.version })
  }

  #prepare(source: BundleSource): Promise<Candidate> {
    return inTurns(preparing(source, this.#current.policies), this.#runtime)
  }

  async #announce(candidate: Candidate): Promise<Successor | undefined> {
    if (candidate.characters < LARGE_FROM || candidate.hash === this.#stored?.contents.hash) return undefined
    const next = await inTurns(this.#succeeding(this.#stored, candidate), this.#runtime)
    await this.#notices.give(next)
    return next
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work)
    this.#turn = done.catch(() => {})
    return done
  }

  async #publish(
    candidate: Candidate,
    { by, isOvertaken, announced, presence }: Publishing = {},
  ): Promise<Publication> {
    const { source, hash } = candidate
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const pointer = await readPointer(this.#store, 0)
      const previous =
        this.#isLost(pointer) || pointer.version === this.#stored?.version
          ? this.#stored
          : await readGeneration(this.#store, 0, pointer.generation)
      const sign = by && ((draft: Draft): string => by(draft, this.#keyringOf(previous)))
      if (previous?.version === pointer.version && previous.contents.hash === hash) {
        // Nothing is written, but a reload goes on to change this gateway's own settings.
        sign?.(this.#store.draft(0))
        if (previous.version !== this.#current.version)
          this.#adopt(this.#loaded(previous, candidate.policies))
        return { generation: previous.contents.generation, changed: false }
      }
      // In either case, publishing would bring back old rules, and kill every key that the later edit added.
      if (previous?.contents.superseded.includes(hash) && (await presence?.isAnotherAlive()))
        throw new Refused(SUPERSEDED)
      if (isOvertaken?.(pointer.ageMs)) throw new Refused(OVERTAKEN)
      const isAsAnnounced = announced !== undefined && announced.after === previous?.version
      const next = isAsAnnounced
        ? announced
        : await inTurns(this.#succeeding(previous, candidate), this.#runtime)
      if (await writeBundle(this.#store, 0, next.stored, pointer.version, sign)) {
        this.#adopt(next)
        const warnings = previous ? forgottenNames(previous.contents.source, source) : []
        for (const warning of warnings) this.#log.warn(warning)
        return {
          generation: next.stored.contents.generation,
          changed: true,
          ...(warnings.length > 0 && { warnings }),
        }
      }
    }
    throw new LedgerUnavailable('Other gateways keep publishing bundles.', false)
  }

  /** All that can be done before the step, since calls wait from then until it is adopted. */
  *#succeeding(previous: StoredBundle | undefined, candidate: Candidate): Pausable<Successor> {
    const contents = nextGeneration(previous?.contents, candidate.source, candidate.hash)
    yield
    const source = candidate.characters < LARGE_FROM ? contents.source : yield* packing(contents.source)
    yield
    const next = {
      version: this.#store.stepId(),
      contents,
      source,
      json: JSON.stringify({ ...contents, source }),
    }
    yield
    return { ...this.#loaded(next, candidate.policies), after: previous?.version }
  }

  *#loading(text: BundleText): Pausable<Loaded> {
    const stored = yield* parsingBundle(text)
    yield
    // Gateways that share files each announce them, under a version of their own, and any of them may win.
    const ready = this.#notices.ready
    if (ready?.stored.contents.hash === stored.contents.hash)
      return this.#loaded(stored, ready.bundle.policies, ready.bundle)
    const policies = yield* loadingPolicies(stored.contents.source, this.#current.policies)
    yield
    return this.#loaded(stored, policies)
  }

  async #load(): Promise<void> {
    const pointer = await readPointer(this.#store, 0)
    if (pointer.version === this.#current.version) return this.#notices.heed(pointer)
    if (this.#isLost(pointer)) {
      // Putting back what this gateway has loaded keeps removed keys dead.
      const isHalted = (await this.#store.head(0)).halted !== undefined
      if (!isHalted) await this.#publish(await this.#prepare(this.#current.source))
      return
    }
    const ready = this.#notices.ready
    if (ready?.stored.version === pointer.version) return this.#adopt(ready)
    const found = await readGenerationText(this.#store, 0, pointer.generation)
    if (found === undefined) throw new LedgerUnavailable("The ledger's bundle could not be read.", false)
    this.#adopt(atOnce(this.#loading(found)))
  }

  #keyringOf(stored: StoredBundle | undefined): Keyring {
    const isLoaded = stored === undefined || stored.version === this.#current.version
    return isLoaded ? this.#current.keyring : new Keyring(stored.contents.source, stored.contents.dead)
  }

  #isLost({ version, generation }: Pointer): boolean {
    return version === ABSENT || generation < this.#current.generation
  }

  #loaded(stored: StoredBundle, policies: Policies, previous = this.#current): Loaded {
    const { source, generation, dead } = stored.contents
    const published = { generation, version: stored.version, dead }
    return { stored, bundle: new Bundle(source, policies, published, previous) }
  }

  #adopt({ stored, bundle }: Loaded): void {
    const { source, generation } = stored.contents
    this.#current = bundle
    this.#stored = stored
    this.#log.info({ generation, mode: source.mode }, 'Loaded the bundle')
    if (source.mode === 'shadow') {
      this.#log.warn({ generation }, 'The mode is shadow: rules and limits are recorded, and not enforced')
    }
    for (const id of bundle.withDeadKeys()) {
      this.#log.warn({ id }, 'This key was removed or replaced before, and stays dead. Use a new key')
    }
  }
}
