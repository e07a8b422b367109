// Tells listening clients when their tools, or an upstream's resources or prompts, have changed.

import { LRUCache } from 'lru-cache'
import { invalid } from '../arguments/values.ts'
import type { Core } from '../gate/api.ts'
import { refusalFor } from '../gate/refusal-for.ts'
import { unlessAborted } from '../mcp-wire/wire.ts'
import { sharedAbortController } from '../model/abort.ts'
import { digest } from '../model/digest.ts'
import { Refusal } from '../model/refusal.ts'
import type { Topic } from '../upstream/upstream.ts'
import type { Libraries } from './libraries.ts'
import { listed } from './tool-list.ts'
import { ownerOf, type Visitor } from './visit.ts'

/** One client's open stream. */
export interface Listener {
  readonly visitor: Visitor
  /** Those of a modern client. An older one subscribes in requests of their own. */
  readonly uris?: readonly string[]
  tell(topic: Topic): void
  end(): void
}

interface Following {
  readonly listener: Listener
  /** To be told at the next tick, so that a burst of changes is one. */
  readonly changed: Map<string, Topic>
  /** The bundle and the settings that it was last checked under. */
  under: readonly unknown[]
  checkDue: number
  checking: Promise<void>
  toolsDigest: string | undefined
  watches: AbortController
}

export const MAX_SUBSCRIPTIONS = 100
export const TOO_MANY_SUBSCRIPTIONS = invalid(
  `A client can subscribe to at most ${MAX_SUBSCRIPTIONS} resources.`,
)
const TICK_MS = 100
/** For what changes without a reload: a trust level, a revoked token, an upstream's lost session. */
const CHECK_EVERY_MS = 30_000
/** A slow upstream must not keep a client from connecting. */
const FIRST_CHECK_WAIT_MS = 2000
const SUBSCRIBED_CHARACTERS = 16 * 1024 * 1024
const RELAYED_LISTS = { resources: 'resources/read', prompts: 'prompts/get' } as const

function sessionKey({ caller, sessionId }: Visitor): string {
  return ownerOf(caller) + sessionId
}

export class Changes {
  readonly #core: Core
  readonly #libraries: Libraries
  readonly #closing: AbortSignal
  readonly #following = new Set<Following>()
  /** The URIs of each older client's session. */
  readonly #subscribed = new LRUCache<string, readonly string[]>({
    maxSize: SUBSCRIBED_CHARACTERS,
    sizeCalculation: (uris, key) => key.length + uris.join().length,
  })
  #timer: NodeJS.Timeout | undefined

  constructor(core: Core, libraries: Libraries, closing: AbortSignal) {
    this.#core = core
    this.#libraries = libraries
    this.#closing = closing
    closing.addEventListener('abort', () => this.#tick())
  }

  /** Resolves once changes from here on will be told. */
  async follow(listener: Listener): Promise<void> {
    const following: Following = {
      listener,
      changed: new Map(),
      under: [],
      checkDue: 0,
      checking: Promise.resolve(),
      toolsDigest: undefined,
      watches: new AbortController(),
    }
    this.#following.add(following)
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref()
    await unlessAborted(this.#check(following), AbortSignal.timeout(FIRST_CHECK_WAIT_MS))
  }

  async subscribe(visitor: Visitor, uri: string): Promise<Refusal | undefined> {
    if (visitor.sessionId === undefined) return invalid('Send the Mcp-Session-Id that initialize gave.')
    const trial = new AbortController()
    try {
      const refusal = await this.#watch(visitor, uri, () => {}, trial.signal)
      if (refusal !== undefined) return refusal
      const others = this.#subscribedBesides(visitor, uri)
      if (others.length >= MAX_SUBSCRIPTIONS) return TOO_MANY_SUBSCRIPTIONS
      await this.#keep(visitor, [...others, uri])
      return undefined
    } finally {
      trial.abort()
    }
  }

  unsubscribe(visitor: Visitor, uri: string): Promise<void> {
    return this.#keep(visitor, this.#subscribedBesides(visitor, uri))
  }

  #subscribedBesides(visitor: Visitor, uri: string): string[] {
    return this.#subscribed.get(sessionKey(visitor))?.filter((other) => other !== uri) ?? []
  }

  async #keep(visitor: Visitor, uris: readonly string[]): Promise<void> {
    this.#subscribed.set(sessionKey(visitor), uris)
    const own = [...this.#following].filter(
      ({ listener }) => listener.visitor.sessionId === visitor.sessionId,
    )
    await Promise.all(own.map((following) => this.#check(following)))
  }

  #tick(): void {
    const [bundle, settings] = [this.#core.bundle(), this.#core.settings()]
    for (const following of this.#following) {
      const { listener, changed, under, checkDue } = following
      if (this.#closing.aborted || listener.visitor.hasHungUp()) {
        this.#end(following)
        continue
      }
      for (const topic of changed.values()) listener.tell(topic)
      changed.clear()
      if (under[0] !== bundle || under[1] !== settings || checkDue < performance.now())
        void this.#check(following)
    }
  }

  #end(following: Following): void {
    following.watches.abort()
    following.listener.end()
    this.#following.delete(following)
    if (this.#following.size > 0) return
    clearInterval(this.#timer)
    this.#timer = undefined
  }

  #check(following: Following): Promise<void> {
    const bundle = this.#core.bundle()
    const isReloaded = following.under.length > 0 && following.under[0] !== bundle
    following.under = [bundle, this.#core.settings()]
    following.checkDue = Number.POSITIVE_INFINITY
    following.checking = following.checking
      .then(() => this.#renew(following, isReloaded))
      .catch(refusalFor)
      .then((refusal) => {
        following.checkDue = performance.now() + CHECK_EVERY_MS
        if (refusal?.code === 'unauthenticated') this.#end(following)
      })
    return following.checking
  }

  /** Judges the client afresh. Its old watches end last, so that upstreams' subscriptions go on unbroken. */
  async #renew(following: Following, isReloaded: boolean): Promise<Refusal | undefined> {
    const { visitor, uris = this.#subscribed.get(sessionKey(visitor)) ?? [] } = following.listener
    const note = (topic: Topic) => (): void => void following.changed.set(JSON.stringify(topic), topic)
    const tools = await this.#core.gate.tools(visitor.caller)
    if (tools instanceof Refusal) return tools
    const toolsDigest = digest(JSON.stringify(tools.map(listed)))
    if (toolsDigest !== (following.toolsDigest ?? toolsDigest)) note('tools')()
    following.toolsDigest = toolsDigest

    const watches = sharedAbortController()
    const lists = (['resources', 'prompts'] as const).flatMap((list) =>
      this.#libraries.toolsFor(RELAYED_LISTS[list]).map(async (tool) => {
        if (isReloaded) note(list)()
        const library = await this.#libraries.open(visitor, tool)
        if (!(library instanceof Refusal)) await library.watch(list, note(list), watches.signal)
      }),
    )
    await Promise.allSettled([
      ...lists,
      ...uris.map((uri) => this.#watch(visitor, uri, note({ uri }), watches.signal)),
    ])
    following.watches.abort()
    following.watches = watches
    if (!this.#following.has(following)) watches.abort()
    return undefined
  }

  async #watch(
    visitor: Visitor,
    uri: string,
    onChange: () => void,
    signal: AbortSignal,
  ): Promise<Refusal | undefined> {
    let refusal: Refusal | undefined
    for (const { tool } of await this.#libraries.locate(visitor, 'resources/read', uri)) {
      const library = await this.#libraries.open(visitor, tool)
      refusal = library instanceof Refusal ? library : await library.watch({ uri }, onChange, signal)
      if (refusal === undefined) break
    }
    return refusal
  }
}
