// The configuration and rules for commands that work without secrets or servers.

import { type Bundle, compileBundle } from '../bundle/bundle.ts'
import type { Config } from '../config/config.ts'
import { loadConfig } from '../config/load.ts'
import { ConfigError } from '../model/diagnostic.ts'
import { located, showDiagnostics } from './diagnostics.ts'
import { EXIT_USAGE } from './failure.ts'
import { printJson } from './output.ts'

export interface Project {
  readonly config: Config
  readonly bundle: Bundle
}

/** Throws ConfigError. */
export async function openProject(file: string): Promise<Project> {
  const config = loadConfig(file, { withoutSecrets: true })
  return { config, bundle: await located(config, () => compileBundle(config.bundle)) }
}

/** Shows the mistakes that stop `work` as `holdgate check` does. */
export async function showingMistakes(
  options: { readonly config: string; readonly json?: boolean | undefined },
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work()
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    process.exitCode = EXIT_USAGE
    if (options.json) printJson({ ok: false, errors: error.diagnostics })
    else console.error(showDiagnostics('error', error.diagnostics, options.config))
  }
}
