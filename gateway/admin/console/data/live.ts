// Tells the screens when to look again: on the gateway's `activity` events, and now and then regardless.

import { createParser } from 'eventsource-parser'
import { type Api, withQuery } from './api.ts'

const RECONNECT_MS = 1500
/** Windows reset and facts go stale without any event. */
const IDLE_BEAT_MS = 10_000
/** Past two missed keep-alives, the connection is taken for dead. */
const SILENCE_MS = 30_000

export class Pulse {
  readonly #listeners = new Set<() => void>()

  listen(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  beat(): void {
    if (!document.hidden) for (const listener of this.#listeners) listener()
  }
}

async function readEvents(body: ReadableStream<BufferSource>, onEvent: () => void): Promise<void> {
  const parser = createParser({ onEvent })
  const reader = body.pipeThrough(new TextDecoderStream()).getReader()
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE_MS)
    const { done, value } = await reader.read().finally(() => clearTimeout(watchdog))
    if (done) return
    parser.feed(value)
  }
}

/** Keeps the pulse beating until the returned function is called. EventSource cannot send a key. */
export function followActivity(
  api: Api,
  tenant: string | undefined,
  pulse: Pulse,
  onLive: (isLive: boolean) => void,
): () => void {
  const stopping = new AbortController()
  const { signal } = stopping
  const beat = (): void => pulse.beat()
  const connect = async (): Promise<void> => {
    const { body } = await api.open(withQuery('events', { types: 'activity', tenant }), { signal })
    onLive(true)
    beat()
    if (body !== null) await readEvents(body, beat)
  }
  const stayConnected = async (): Promise<void> => {
    while (!signal.aborted) {
      await connect().catch(() => undefined)
      if (signal.aborted) return
      onLive(false)
      beat()
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))
    }
  }
  stayConnected()
  const idle = setInterval(beat, IDLE_BEAT_MS)
  document.addEventListener('visibilitychange', beat, { signal })
  return () => {
    stopping.abort()
    clearInterval(idle)
  }
}
