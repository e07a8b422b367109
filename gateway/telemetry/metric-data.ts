// Samples in the SDK's form, for /metrics and for OTLP. Loaded at the first scrape or export.

import { ValueType } from '@opentelemetry/api'
import { millisToHrTime } from '@opentelemetry/core'
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus'
import { emptyResource, type Resource } from '@opentelemetry/resources'
import {
  AggregationTemporality,
  DataPointType,
  type MetricData,
  type ResourceMetrics,
} from '@opentelemetry/sdk-metrics'
import { METRICS, type MetricName, type Point, type Samples } from './catalog.ts'

const POINT_TYPES = {
  counter: DataPointType.SUM,
  gauge: DataPointType.GAUGE,
  histogram: DataPointType.HISTOGRAM,
}

function metricData(name: MetricName, points: readonly Point[]): MetricData {
  const { kind, labels, help } = METRICS[name]
  const startTime = millisToHrTime(performance.timeOrigin)
  const endTime = millisToHrTime(Date.now())
  return {
    // The unit is already in the name, and a collector would append it again.
    descriptor: { name, description: help, unit: '', valueType: ValueType.DOUBLE },
    aggregationTemporality: AggregationTemporality.CUMULATIVE,
    dataPointType: POINT_TYPES[kind],
    isMonotonic: kind === 'counter',
    dataPoints: points.map(([values, value]) => ({
      startTime,
      endTime,
      attributes: Object.fromEntries(labels.map((label, position) => [label, values[position]])),
      value,
    })),
  } as MetricData
}

export function resourceMetrics(samples: Samples, resource: Resource): ResourceMetrics {
  const metrics = Object.entries(samples)
    .filter(([, points]) => points.length > 0)
    .map(([name, points]) => metricData(name as MetricName, points))
  return { resource, scopeMetrics: [{ scope: { name: 'holdgate' }, metrics }] }
}

export function prometheusText(samples: Samples): string {
  const withoutTargetInfo = true
  const withoutScopeInfo = true
  const serializer = new PrometheusSerializer(
    undefined,
    false,
    undefined,
    withoutTargetInfo,
    withoutScopeInfo,
  )
  return serializer.serialize(resourceMetrics(samples, emptyResource()))
}
