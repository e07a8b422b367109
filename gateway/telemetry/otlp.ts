// Export over OTLP. Loaded only when an endpoint is set.

import { getNumberFromEnv, setGlobalErrorHandler } from '@opentelemetry/core'
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from '@opentelemetry/resources'
import type { OutboundProxy } from '../config/config.ts'
import { randomHex } from '../model/random.ts'
import { nodeAgentFor } from '../network/outbound.ts'
import type { MetricSource } from './catalog.ts'
import type { StartTrace } from './counting-observer.ts'
import { exportEndpoint, type Protocol, type Signal } from './export-settings.ts'
import { type Log, recurringWarning } from './log.ts'
import { RecordedTrace } from './recorded-trace.ts'

interface Export {
  /** Sends what is left. */
  shutdown(): Promise<void>
}

// Counters from two gateways must not be taken for one series, hence the instance's id.
const resource: Resource = defaultResource()
  .merge(resourceFromAttributes({ 'service.name': 'holdgate', 'service.instance.id': randomHex(16) }))
  .merge(detectResources({ detectors: [envDetector] }))

export function logExportFailures(log: Log): void {
  const warn = recurringWarning(log, 'telemetry could not be exported')
  setGlobalErrorHandler((error) => warn(typeof error === 'string' ? error : (error.message ?? '')))
}

async function exporterOptions(signal: Signal, proxy: OutboundProxy | undefined): Promise<object> {
  const agent = await nodeAgentFor(exportEndpoint(signal, process.env), proxy)
  return agent === undefined ? {} : { httpAgentOptions: () => agent }
}

export async function exportTraces(
  protocol: Protocol,
  proxy: OutboundProxy | undefined,
): Promise<Export & { startTrace: StartTrace }> {
  const { BatchSpanProcessor, NodeTracerProvider } = await import('@opentelemetry/sdk-trace-node')
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'))
  const spanProcessors = [
    new BatchSpanProcessor(new OTLPTraceExporter(await exporterOptions('TRACES', proxy))),
  ]
  const provider = new NodeTracerProvider({ resource, spanProcessors })
  const tracer = provider.getTracer('holdgate')
  return {
    startTrace: (tool, parent) => new RecordedTrace(tracer, tool, parent),
    shutdown: () => provider.shutdown(),
  }
}

function positiveFromEnv(name: string, fallback: number): number {
  const value = getNumberFromEnv(name)
  return value !== undefined && value > 0 ? value : fallback
}

export async function exportMetrics(
  protocol: Protocol,
  source: MetricSource,
  proxy: OutboundProxy | undefined,
): Promise<Export> {
  const { PeriodicExportingMetricReader } = await import('@opentelemetry/sdk-metrics')
  const { histogramsOf, observe, temporalityOf } = await import('./sdk-metrics.ts')
  const { OTLPMetricExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-metrics-otlp-http')
    : import('@opentelemetry/exporter-metrics-otlp-proto'))
  const intervalMs = positiveFromEnv('OTEL_METRIC_EXPORT_INTERVAL', 60_000)
  const reader = new PeriodicExportingMetricReader({
    exporter: Object.assign(new OTLPMetricExporter(await exporterOptions('METRICS', proxy)), {
      selectAggregationTemporality: temporalityOf,
    }),
    exportIntervalMillis: intervalMs,
    exportTimeoutMillis: Math.min(intervalMs, positiveFromEnv('OTEL_METRIC_EXPORT_TIMEOUT', 30_000)),
    metricProducers: [histogramsOf(source)],
  })
  return observe(source, reader, resource)
}
