// Reads the configuration in a thread of its own. A large file takes seconds, in which calls must go on.

import { on } from 'node:events'
import { Worker } from 'node:worker_threads'
import type { Config } from '../config/config.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { inTurns } from '../model/pausable.ts'
import { readingSource } from '../model/source-text.ts'
import { systemRuntime } from '../state/runtime.ts'

export type Unlocated = Omit<Config, 'locate'>

/** One reading of the files. */
export interface Reading {
  readonly config: Unlocated
  /** Gives mistakes their files and lines. */
  locate(diagnostics: readonly Diagnostic[]): Promise<readonly Diagnostic[]>
  close(): void
}

/** From config-worker.ts, which answers any list of diagnostics with `located`. */
export type WorkerMessage =
  | { readonly kind: 'reading'; readonly file: string; readonly fingerprint: string }
  | { readonly kind: 'warning'; readonly warning: Diagnostic }
  | { readonly kind: 'refused' | 'located'; readonly diagnostics: readonly Diagnostic[] }
  /** The bundle comes as text, since a clone would be read in one piece. */
  | { readonly kind: 'loaded'; readonly settings: Omit<Unlocated, 'bundle'>; readonly bundle: string }

export interface ReadOptions {
  /** Told of each file and folder, as it was just before it was read. */
  onRead?(file: string, fingerprint: string): void
  onWarning?(warning: Diagnostic): void
}

/** For a configuration that was loaded in this thread. */
export function readingOf(config: Config): Reading {
  return { config, locate: async (diagnostics) => diagnostics.map(config.locate), close() {} }
}

/** Rejects with ConfigError. */
export async function readConfig(file: string, { onRead, onWarning }: ReadOptions = {}): Promise<Reading> {
  const worker = new Worker(new URL('config-worker.js', import.meta.url), { workerData: file })
  const messages = on(worker, 'message')
  const next = async (): Promise<WorkerMessage> => (await messages.next()).value[0]
  const close = (): void => void worker.terminate()
  const locate: Reading['locate'] = async (diagnostics) => {
    worker.postMessage(diagnostics)
    const answer = await next()
    return answer.kind === 'located' ? answer.diagnostics : diagnostics
  }
  try {
    while (true) {
      const message = await next()
      if (message.kind === 'reading') onRead?.(message.file, message.fingerprint)
      else if (message.kind === 'warning') onWarning?.(message.warning)
      else if (message.kind !== 'loaded') throw new ConfigError(message.diagnostics)
      else {
        const bundle = await inTurns(readingSource(message.bundle), systemRuntime)
        return { config: { ...message.settings, bundle }, locate, close }
      }
    }
  } catch (error) {
    close()
    throw error
  }
}
