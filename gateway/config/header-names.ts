// Headers that a configuration may not set or forward, by lower-case name.

/** They describe one connection, and end with it. */
export const HOP_BY_HOP: readonly string[] = [
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]

export const GATEWAYS_OWN = new Set([
  ...HOP_BY_HOP,
  ...['content-length', 'content-encoding', 'expect', 'idempotency-key', 'traceparent'],
])

export const NEVER_FORWARDED = new Set([
  ...GATEWAYS_OWN,
  ...['authorization', 'x-api-key', 'cookie'],
  // The gateway must be able to read the answer.
  'accept-encoding',
  // With these, the upstream would act on something other than what the rules judged.
  ...['host', 'content-type', 'x-http-method-override', 'x-http-method', 'x-method-override'],
  ...['x-original-url', 'x-rewrite-url'],
])
