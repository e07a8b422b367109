import type { Command } from 'commander'
import type { DemoOptions } from '../demo/demo.ts'
import { durationArgument } from '../options.ts'

export function register(program: Command): void {
  const demo = program
    .command('demo')
    .description('Race 256 debits against a budget of 50, without holdgate and with it')
    .option('--serve', 'then keep the gateway and its console running')
    .option('--listen <address>', "with --serve: the agents' port, if it is free", '127.0.0.1:8080')
    .option('--admin-listen <address>', "with --serve: the operators' port, if it is free", '127.0.0.1:8081')
    .option('--json', 'print the result as JSON')
    .action(async (options: DemoOptions) => {
      const { runDemo } = await import('../demo/demo.ts')
      await runDemo(options)
    })

  demo
    .command('bank')
    .description('Run only the sample bank')
    .argument('[address]', 'where to listen', '127.0.0.1:9000')
    .option('--delay <duration>', 'how long it takes to answer a debit', durationArgument, 0)
    .action(async (address: string, { delay }: { delay: number }) => {
      const { serveBank } = await import('../demo/serve-bank.ts')
      await serveBank(address, delay, demo.opts().json === true)
    })
}
