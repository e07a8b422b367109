import { type Command, Option } from 'commander'
import type { StdioOptions } from '../mcp-stdio.ts'
import { configOption } from '../options.ts'

export function register(program: Command): void {
  program
    .command('mcp')
    .description('Serve MCP over stdio, as the agent whose key is in HOLDGATE_KEY')
    .option('--url <url>', "a running gateway's agents' port, in place of a gateway in this process")
    .addOption(configOption())
    .addOption(new Option('--admin', "open the operators' port at admin_listen too").conflicts('url'))
    .option('--json', 'no difference: the output is JSON lines already')
    .action(async (options: StdioOptions, command: Command) => {
      if (options.url !== undefined && command.getOptionValueSource('config') === 'cli') {
        command.error('Give either --url or --config, not both.')
      }
      const { serveOverStdio } = await import('../mcp-stdio.ts')
      await serveOverStdio(options)
      // After a signal the input is still open, and would keep the process alive.
      process.stdout.write('', () => process.exit(0))
    })
}
