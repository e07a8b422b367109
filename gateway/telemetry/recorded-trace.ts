// A call's spans. They name the tool, the rules and who called, and never hold arguments, bodies or messages.

import {
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import type { Call } from '../model/call.ts'
import { REFUSAL_STATUS, type RefusalCode } from '../model/refusal.ts'
import type { CallTrace, Phase } from './observer.ts'

const propagator = new W3CTraceContextPropagator()

/** A denial is the gateway working. Only faults mark a span as failed. */
function faultOf(call: Call | undefined, code: RefusalCode | undefined): string | undefined {
  if (code !== undefined && (REFUSAL_STATUS[code] >= 500 || code === 'policy_error')) return code
  return call?.state === 'in_doubt' ? 'in_doubt' : undefined
}

export class RecordedTrace implements CallTrace {
  readonly traceId: string
  readonly #tracer: Tracer
  readonly #span: Span
  readonly #context: Context
  #phase: Span | undefined

  constructor(tracer: Tracer, tool: string, traceparent: string | undefined) {
    const caller = propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter)
    const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': tool }
    this.#tracer = tracer
    this.#span = tracer.startSpan(`execute_tool ${tool}`, { kind: SpanKind.SERVER, attributes }, caller)
    this.#context = trace.setSpan(caller, this.#span)
    this.traceId = this.#span.spanContext().traceId
  }

  enter(phase: Phase): void {
    this.#phase?.end()
    const kind = phase === 'upstream' ? SpanKind.CLIENT : SpanKind.INTERNAL
    this.#phase = this.#tracer.startSpan(phase, { kind }, this.#context)
  }

  traceparent(): string {
    const { spanId, traceFlags } = (this.#phase ?? this.#span).spanContext()
    return `00-${this.traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`
  }

  end(call: Call | undefined, code: RefusalCode | undefined): void {
    const fault = faultOf(call, code)
    this.#phase?.end()
    this.#span.setAttributes({
      'holdgate.call.id': call?.id,
      'holdgate.call.state': call?.state,
      'holdgate.tenant': call?.caller.tenant,
      'holdgate.agent': call?.caller.agent,
      'holdgate.rules': call && [...call.rules],
      'holdgate.refusal': code,
      'holdgate.upstream.status': call?.response?.status,
      'error.type': fault,
    })
    if (fault !== undefined) this.#span.setStatus({ code: SpanStatusCode.ERROR })
    this.#span.end()
  }
}
