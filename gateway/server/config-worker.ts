// The thread that config-reader.ts starts.

import { parentPort, workerData } from 'node:worker_threads'
import { loadConfig } from '../config/load.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { atOnce } from '../model/pausable.ts'
import { writingSource } from '../model/source-text.ts'
import type { WorkerMessage } from './config-reader.ts'

const tell = (message: WorkerMessage): void => parentPort?.postMessage(message)

try {
  const { bundle, locate, ...settings } = loadConfig(workerData, {
    onRead: (file, fingerprint) => tell({ kind: 'reading', file, fingerprint }),
    onWarning: (warning) => tell({ kind: 'warning', warning }),
  })
  parentPort?.on('message', (found: Diagnostic[]) =>
    tell({ kind: 'located', diagnostics: found.map(locate) }),
  )
  tell({ kind: 'loaded', settings, bundle: atOnce(writingSource(bundle)) })
} catch (error) {
  if (!(error instanceof ConfigError)) throw error
  tell({ kind: 'refused', diagnostics: error.diagnostics })
}
