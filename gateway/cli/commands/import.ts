import type { Command } from 'commander'
import type { OpenApiOptions } from '../import/openapi.ts'
import type { OutputOptions } from '../import/tool-entries.ts'

/** A kind of import, with the options that all of them share. */
function source(parent: Command, name: string): Command {
  return parent
    .command(name)
    .option('--prefix <text>', "put this before each tool's name")
    .option('-o, --out <file>', 'write this file, not standard output')
    .option('--force', 'replace the file if it exists')
    .option('--json', 'print the tools, and what was skipped, as JSON')
}

export function register(program: Command): void {
  const parent = program
    .command('import')
    .description('Write tool entries for `include` from an existing API')

  source(parent, 'openapi')
    .description('From an OpenAPI 3.0 or 3.1 description')
    .argument('<file>', 'the description, in JSON or YAML')
    .option('--upstream <name>', 'the upstream that serves it (default: from its title)')
    .option('--tag <tag>', 'only operations with this tag; may be repeated', (tag, tags: string[] = []) => [
      ...tags,
      tag,
    ])
    .action(async (file: string, options: OpenApiOptions & OutputOptions) => {
      const { importOpenApi } = await import('../import/openapi.ts')
      const { writeImport } = await import('../import/tool-entries.ts')
      writeImport(importOpenApi(file, options), options)
    })
}
