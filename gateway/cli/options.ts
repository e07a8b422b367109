import { InvalidArgumentError, Option } from 'commander'
import { parseDuration } from '../config/duration.ts'

export const DEFAULT_CONFIG = 'holdgate.yaml'

export function configOption(): Option {
  return new Option('-c, --config <file>', 'the configuration').env('HOLDGATE_CONFIG').default(DEFAULT_CONFIG)
}

export function durationArgument(text: string): number {
  const ms = parseDuration(text)
  if (ms === undefined) throw new InvalidArgumentError('Write a duration such as 30s, 5m or 24h.')
  return ms
}

export function countArgument(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Write a whole number above zero.')
  return Number(text)
}
