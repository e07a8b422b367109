import { type Command, InvalidArgumentError, Option } from 'commander'
import { configOption } from '../options.ts'

function sealArgument(text: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text)) throw new InvalidArgumentError('A seal is 64 hexadecimal digits.')
  return text.toLowerCase()
}

function readingJournal(command: Command): Command {
  return command
    .argument('[paths...]', 'exports or archive folders, in place of the ledger')
    .addOption(configOption())
    .option('--no-archive', 'read only what the ledger still has, and not its retention.archive')
    .option('--partial', 'accept an archive whose oldest files were moved away')
}

export function register(program: Command): void {
  const audit = program.command('audit').description('Verify or export the journal')
  readingJournal(audit.command('verify'))
    .description('Make every decision again, and check every meter against its entries')
    .option('--expect <seal>', 'fail unless a file ends with this seal', sealArgument)
    .option('--json', 'print the report as JSON')
    .action(async (paths, options) => (await import('../audit/verify.ts')).verify(paths, options))

  readingJournal(audit.command('export'))
    .description('Write the journal as hash-chained JSON Lines, or as CSV')
    .option('-o, --out <file>', 'where to write it (default: standard output)')
    .addOption(
      new Option('--format <format>', 'default: csv for a .csv file, or else jsonl').choices([
        'jsonl',
        'csv',
      ]),
    )
    .option('--json', 'with --out, print the summary as JSON')
    .action(async (paths, options) => (await import('../audit/export.ts')).exportJournal(paths, options))
}
