import type { Command } from 'commander'
import { configOption } from '../options.ts'
import type { TestOptions } from '../scenario/command.ts'

export function register(program: Command): void {
  program
    .command('test')
    .description('Run scenarios through the gate in memory; needs no secrets or servers')
    .argument(
      '[files...]',
      "scenario files or folders (default: each *.test.yaml under the configuration's folder)",
    )
    .addOption(configOption())
    .option('--name <text>', 'run only the tests with this in their name')
    .option('--strict', 'exit with 1 if a rule was not exercised')
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('--json', 'print the results as JSON')
    .action(async (files: string[], options: TestOptions) =>
      (await import('../scenario/command.ts')).test(files, options),
    )
}
