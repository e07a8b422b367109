import type { Command } from 'commander'
import { configOption, countArgument } from '../options.ts'
import type { ReplayCommandOptions } from '../replay.ts'

export function register(program: Command): void {
  program
    .command('replay')
    .description('Judge recorded calls by changed rules, and list what would have gone differently')
    .argument('[paths...]', 'exports or archive folders, in place of the ledger')
    .addOption(configOption())
    .option('--from <file>', 'the configuration whose ledger has the calls (default: that of --config)')
    .option('--since <time>', 'leave earlier calls as they were; a time, or a duration such as 7d')
    .option('--no-archive', 'read only what the ledger still has, and not its retention.archive')
    .option('--limit <count>', 'list at most this many calls', countArgument, 50)
    .option('--strict', 'exit with 1 if a call would have gone differently, or there were none')
    .option('--json', 'print the report as JSON')
    .action(async (paths: string[], options: ReplayCommandOptions) =>
      (await import('../replay.ts')).replayCommand(paths, options),
    )
}
