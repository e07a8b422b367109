import type { Log } from './log.ts'

export type Protocol = 'http/json' | 'http/protobuf'

type Environment = Readonly<Record<string, string | undefined>>

/**
 * How a signal is exported, or undefined if it is not. The exporters read the endpoint themselves, but
 * would fall back to localhost without a usable one.
 */
export function exportProtocol(
  signal: 'TRACES' | 'METRICS',
  env: Environment,
  log: Log,
): Protocol | undefined {
  const read = (name: string): string => env[name]?.trim().toLowerCase() ?? ''
  const variableFor = (setting: string): string => {
    const specific = `OTEL_EXPORTER_OTLP_${signal}_${setting}`
    return read(specific) === '' ? `OTEL_EXPORTER_OTLP_${setting}` : specific
  }
  const refuse = (problem: string): undefined => {
    log.warn(`${problem}, so ${signal.toLowerCase()} are not exported`)
  }

  const exporters = (read(`OTEL_${signal}_EXPORTER`) || 'otlp').split(/\s*,\s*/)
  const endpoint = read(variableFor('ENDPOINT'))
  if (endpoint === '' || read('OTEL_SDK_DISABLED') === 'true' || !exporters.includes('otlp')) return undefined
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    return refuse(`${variableFor('ENDPOINT')} is not an http:// or https:// URL`)
  }
  const protocol = read(variableFor('PROTOCOL')) || 'http/json'
  if (protocol === 'http/json' || protocol === 'http/protobuf') return protocol
  return refuse(`${variableFor('PROTOCOL')} is "${protocol}" and not http/json or http/protobuf`)
}
