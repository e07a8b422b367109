#!/usr/bin/env node
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { LedgerUnavailable } from '../ledger/ledger.ts'
import { ConfigError } from '../model/diagnostic.ts'
import * as importTools from './commands/import.ts'
import * as serve from './commands/serve.ts'
import { EXIT_FAILED, EXIT_USAGE, Failure } from './failure.ts'

/** In the order of `--help`. Each module exports `register(program)`. */
const commands: { register(program: Command): void }[] = [serve, importTools]

function exitCodeFor(error: unknown): number {
  // Commander has already printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE
  const expected =
    error instanceof ConfigError || error instanceof Failure || error instanceof LedgerUnavailable
  console.error(expected ? error.message : error)
  if (error instanceof Failure) return error.exitCode
  return error instanceof ConfigError ? EXIT_USAGE : EXIT_FAILED
}

const { version, description } = createRequire(import.meta.url)('../../package.json')
const program = new Command('holdgate').description(description).version(version).exitOverride()
for (const command of commands) command.register(program)

try {
  await program.parseAsync()
} catch (error) {
  process.exitCode = exitCodeFor(error)
}
