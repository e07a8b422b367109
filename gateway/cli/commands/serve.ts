import type { Command } from 'commander'
import { tuneHeap } from '../../server/heap.ts'
import { configOption, durationArgument } from '../options.ts'
import type { ServeOptions } from '../serve.ts'

export function register(program: Command): void {
  program
    .command('serve')
    .description('Run the gateway')
    .addOption(configOption())
    .option('--no-watch', 'reload only on SIGHUP and "holdgate reload", not when files change')
    .option(
      '--drain <duration>',
      "how long calls in flight get at shutdown (default: the longest upstream's timeout)",
      durationArgument,
    )
    .option('--json', 'print the addresses on standard output once they are open')
    .action(async (options: ServeOptions) => {
      tuneHeap()
      const { serve } = await import('../serve.ts')
      await serve(options)
      // An upstream that outlasted the drain must not keep the process alive.
      process.exit(0)
    })
}
