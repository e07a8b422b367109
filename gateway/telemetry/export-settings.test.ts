import { pino } from 'pino'
import { describe, expect, it } from 'vitest'
import { exportProtocol } from './export-settings.ts'

const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.invalid:4318' }

function protocols(env) {
  const warnings: string[] = []
  const log = pino({}, { write: (line) => warnings.push(JSON.parse(line).msg) })
  return {
    traces: exportProtocol('TRACES', env, log),
    metrics: exportProtocol('METRICS', env, log),
    warnings,
  }
}

describe('exportProtocol', () => {
  it.each([
    [{}, undefined, undefined],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: ' ', OTEL_TRACES_EXPORTER: 'otlp' }, undefined, undefined],
    [endpoint, 'http/json', 'http/json'],
    [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://collector.invalid/t' }, 'http/json', undefined],
    [{ ...endpoint, OTEL_TRACES_EXPORTER: 'none' }, undefined, 'http/json'],
    [{ ...endpoint, OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: 'http/protobuf' }, 'http/json', 'http/protobuf'],
    [{ ...endpoint, OTEL_SDK_DISABLED: 'TRUE' }, undefined, undefined],
  ])('reads %j', (env, traces, metrics) => {
    expect(protocols(env)).toEqual({ traces, metrics, warnings: [] })
  })

  it.each([
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector.invalid:4318' }, 'OTEL_EXPORTER_OTLP_ENDPOINT is not an http'],
    [{ ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, 'OTEL_EXPORTER_OTLP_PROTOCOL is "grpc"'],
  ])('exports nothing for %j, and says why', (env, why) => {
    const warning = expect.stringContaining(why)
    expect(protocols(env)).toEqual({ traces: undefined, metrics: undefined, warnings: [warning, warning] })
  })
})
