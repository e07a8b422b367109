import { type Command, Option } from 'commander'
import type { ExplainOptions } from '../explain/command.ts'
import { operatorCommand, tenantOption } from '../operator/options.ts'

export function register(program: Command): void {
  operatorCommand(program, 'explain', 'Show how each rule judged a past call, or would judge an imagined one')
    .helpGroup('Commands:')
    .argument('[id]', 'a past call; or imagine one with --agent and --tool')
    .option('--agent <id>', 'who would call')
    .option('--tool <name>', 'what it would call')
    .option('--args <json>', 'its arguments (default: {})')
    .option('--offline', 'use the files alone, with empty meters, and no gateway')
    .addOption(
      new Option('--start <yaml>', 'offline, from this state, written like the start of a test').implies({
        offline: true,
      }),
    )
    .addOption(tenantOption())
    .action(async (id: string | undefined, options: ExplainOptions) =>
      (await import('../explain/command.ts')).explain(id, options),
    )
}
