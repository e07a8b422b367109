import { type Command, Option } from 'commander'

export interface OperatorOptions {
  readonly url?: string
  readonly key?: string
  readonly config?: string
  readonly tenant?: string
  readonly json?: boolean
}

/** A command that talks to a running gateway. */
export function operatorCommand(program: Command, name: string, description: string): Command {
  const connection = (option: Option): Option => option.helpGroup('Reaching the gateway:')
  return program
    .command(name)
    .description(description)
    .helpGroup('Operate a running gateway:')
    .option('--json', 'print the answer as JSON')
    .addOption(connection(new Option('--url <url>', "the operators' port (env: HOLDGATE_ADMIN_URL)")))
    .addOption(connection(new Option('-c, --config <file>', 'take the address from its admin_listen')))
    .addOption(connection(new Option('--key <key>', "an operator's key").env('HOLDGATE_OPERATOR_KEY')))
}

export const tenantOption = (): Option => new Option('--tenant <tenant>', 'within this tenant')
