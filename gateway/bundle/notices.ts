// Calls wait while their gateway loads a bundle. So a large one is shown to all gateways before it is published,
// and they load it between calls. If that fails or is late, it is loaded as any other when it comes.

import { inTurns, type Pausable } from '../model/pausable.ts'
import type { Runtime } from '../state/runtime.ts'
import type { Store } from '../state/store.ts'
import type { Bundle } from './bundle.ts'
import { type BundleText, type Pointer, readNotice, type StoredBundle, writeNotice } from './storage.ts'

/** For the other gateways' upkeep to see the notice, and to load the bundle. */
const NOTICE_MS = 2000

export interface Loaded {
  readonly stored: StoredBundle
  readonly bundle: Bundle
}

export class Notices {
  readonly #store: Store
  readonly #runtime: Runtime
  readonly #current: () => Bundle
  readonly #loading: (text: BundleText) => Pausable<Loaded>
  /** The latest version that was announced, and the latest bundle that was loaded for a notice. */
  #awaited: { readonly version: string; loaded?: Loaded } | undefined

  constructor(
    store: Store,
    runtime: Runtime,
    current: () => Bundle,
    loading: (text: BundleText) => Pausable<Loaded>,
  ) {
    this.#store = store
    this.#runtime = runtime
    this.#current = current
    this.#loading = loading
  }

  get ready(): Loaded | undefined {
    return this.#awaited?.loaded
  }

  /** Resolves when the others have had their time. */
  async give(next: Loaded): Promise<void> {
    this.#awaited = { version: next.stored.version, loaded: next }
    await writeNotice(this.#store, next.stored)
    this.#warmUp(next).catch(() => {})
    await this.#runtime.sleep(NOTICE_MS)
  }

  /** For the pointer to the bundle that this gateway has. */
  heed({ version, announced }: Pointer): void {
    if (announced === undefined || announced === version) this.#awaited = undefined
    else if (announced !== this.#awaited?.version) this.#getReady(announced).catch(() => {})
  }

  async #getReady(version: string): Promise<void> {
    const awaited = { ...this.#awaited, version }
    this.#awaited = awaited
    const text = await readNotice(this.#store)
    if (text?.version !== version) return
    awaited.loaded = await inTurns(this.#loading(text), this.#runtime)
    await this.#warmUp(awaited.loaded)
  }

  #warmUp({ bundle }: Loaded): Promise<void> {
    return inTurns(bundle.warmingUp(this.#current()), this.#runtime)
  }
}
