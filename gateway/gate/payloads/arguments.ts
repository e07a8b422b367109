// A call's arguments: what its record and journal entries get, what goes into payloads, and the way back.

import { isHiddenBy, onlyUsed, redact } from '../../arguments/abridge.ts'
import { writeJson } from '../../arguments/json.ts'
import type { Tool } from '../../bundle/tool.ts'
import type { ValuePath } from '../../model/bundle-source.ts'
import type { Call, NewCall } from '../../model/call.ts'
import type { Args, JsonObject, JsonValue } from '../../model/json.ts'
import type { OriginalRequest } from '../../model/original-request.ts'
import { type Abridgement, findPayload, INLINE_CHARACTERS } from '../../model/payload.ts'
import { Refusal } from '../../model/refusal.ts'
import { NOT_OPENED, seal, unseal } from '../../model/sealing.ts'
import type { Draft } from '../../state/draft.ts'
import type { Context } from '../context.ts'
import { storedArgs } from '../judge/recorded.ts'
import { mayBeResent } from '../lifecycle/settlement.ts'
import { fingerprintsOf } from './fingerprints.ts'
import { writePayload } from './store.ts'

export interface KeptArgs {
  /** For the record and the entry. */
  readonly args: string
  readonly abridged: Abridgement | undefined
  /** Set when `args` omits some: all of them, less what is redacted. */
  readonly all?: string | undefined
}

export function redactArgs(args: JsonObject, paths: readonly ValuePath[], found?: JsonValue[]): JsonValue {
  return (redact({ args }, paths, found) as JsonObject).args as JsonValue
}

/** What a call redacted on arrival stays so under later rules, unless those read it. */
export function redactionsFor(tool: Tool, earlier: Abridgement | undefined): readonly ValuePath[] {
  if (earlier?.redacted === undefined) return tool.redactions
  const standing = earlier.redacted.filter((path) => !tool.uses.some((use) => isHiddenBy(use, path)))
  return [...new Map([...standing, ...tool.redactions].map((path) => [String(path), path])).values()]
}

export function abridge(tool: Tool, { value, text, original }: Args, paths: readonly ValuePath[]): KeptArgs {
  const keepsAll = tool.spec.keep !== 'judged'
  if (keepsAll && paths.length === 0 && text.length <= INLINE_CHARACTERS)
    return { args: text, abridged: undefined }

  const shown = paths.length === 0 ? value : redactArgs(value, paths)
  const all = shown === value ? text : writeJson(shown)
  const bytes = Buffer.byteLength((original?.body === text && original.bytes) || text)
  const redacted = shown === value ? undefined : paths.filter(([root]) => root === 'args')
  const inline = { args: all, abridged: redacted && { bytes, redacted } }
  if (keepsAll && all.length <= INLINE_CHARACTERS) return inline

  const kept = tool.uses.filter(([, root]) => root === 'args')
  const judged = onlyUsed(shown, kept)
  if (judged === shown) return inline
  const args = writeJson(judged)
  // The record and the entry each have what was judged, so past half a payload would save nothing.
  return keepsAll && args.length * 2 > all.length
    ? inline
    : { args, abridged: { bytes, kept, redacted }, all }
}

/** For a call that was denied before the rules. If it does not fit `input`, a private value may be anywhere in it. */
export function abridgeUnchecked(tool: Tool, args: Args): KeptArgs {
  return tool.redactions.length > 0 && tool.validate(args.value) !== undefined
    ? { args: '{}', abridged: { bytes: Buffer.byteLength(args.text), kept: [] } }
    : abridge(tool, args, tool.redactions)
}

/** For a later decision on a stored call, whose rules may read more than those that it arrived under. */
export function abridgeAgain(
  tool: Tool | undefined,
  call: Call,
  whole: Args,
): KeptArgs & Pick<Call, 'payloads'> & { readonly call: Call } {
  const earlier = call.abridged
  if (tool === undefined) return { args: call.args, abridged: earlier, payloads: call.payloads, call }
  const { args, abridged } = abridge(tool, whole, redactionsFor(tool, earlier))
  // Otherwise the call's payloads would not be the rest of these arguments.
  const fitsPayloads =
    abridged?.kept && earlier?.kept && String(abridged.redacted) === String(earlier.redacted)
  return fitsPayloads
    ? { args, abridged, payloads: call.payloads, call: { ...call, args, abridged } }
    : { args, abridged, call }
}

/** The first line of a `request` payload. The arguments follow if they were redacted, and then the body. */
type RequestHead = [
  argsLength: number,
  original?: Omit<OriginalRequest, 'body'>,
  body?: 'args' | 'utf8' | 'base64',
]

function packRequest({ text, original }: Args, hasArgs: boolean): string {
  const args = hasArgs ? text : ''
  if (original === undefined) return `${JSON.stringify([args.length])}\n${args}`
  const { body, bytes: _, ...rest } = original
  const encoding = body === text ? 'args' : typeof body === 'string' ? 'utf8' : 'base64'
  const head: RequestHead = [args.length, rest, encoding]
  return `${JSON.stringify(head)}\n${args}${encoding === 'args' ? '' : body.toString(encoding)}`
}

function unpackRequest(packed: string, shown: string): Args {
  const start = packed.indexOf('\n') + 1
  const [argsLength, rest, encoding]: RequestHead = JSON.parse(packed.slice(0, start))
  const text = packed.slice(start, start + argsLength) || shown
  const sent = encoding === 'args' ? text : packed.slice(start + argsLength)
  const original = rest && { ...rest, body: encoding === 'base64' ? Buffer.from(sent, encoding) : sent }
  return { value: storedArgs(text).value, text, original }
}

/** Returns the payloads' keys. */
function writeArgs(
  { settings }: Context,
  draft: Draft,
  tool: Tool,
  args: Args,
  { all, abridged }: KeptArgs,
  maySend: boolean,
): string[] | undefined {
  const keys: string[] = []
  const keepsAll = tool.spec.keep !== 'judged'
  if (all !== undefined && (keepsAll || maySend))
    keys.push(writePayload(draft, keepsAll ? 'args' : 'open_args', all))
  const isRedacted = abridged?.redacted !== undefined
  if (maySend && (isRedacted || args.original !== undefined)) {
    const request = packRequest(args, isRedacted)
    const text = tool.redactions.length > 0 ? seal(settings().secrets, 'request', request) : request
    keys.push(writePayload(draft, 'request', text))
  }
  return keys.length > 0 ? keys : undefined
}

/** Whether a released call's whole arguments may be needed: to resend it, to probe, or to find them quoted in a result. */
export function readsArgsAgain(tool: Tool, { abridged }: KeptArgs): boolean {
  const { reconcile, performed } = tool.spec
  const mayBeProbed = reconcile?.kind === 'probe' && abridged !== undefined
  return mayBeResent(tool) || mayBeProbed || (performed !== undefined && abridged?.redacted !== undefined)
}

/**
 * Writes a new call's payloads, and gives it what it needs to find them and to know a repeat.
 * `maySend`: perhaps another gateway will send it.
 */
export function withArgsStored(
  context: Context,
  draft: Draft,
  call: NewCall,
  tool: Tool,
  args: Args,
  kept: KeptArgs,
  maySend: boolean,
): NewCall {
  const { abridged } = kept
  if (abridged === undefined && args.original === undefined) return call
  const isTold = abridged === undefined && args.original?.contentDigest === undefined
  const secrets = tool.redactions.length > 0 ? context.settings().secrets : undefined
  const payloads = writeArgs(context, draft, tool, args, kept, maySend)
  const fingerprint = isTold || !call.claims?.length ? undefined : fingerprintsOf(args, secrets)[0]
  return (abridged ?? payloads ?? fingerprint) ? { ...call, abridged, payloads, fingerprint } : call
}

const NOT_KEPT = new Refusal('wrong_state', "The call's arguments were not kept, so it cannot be sent.")

/** Whether it takes `readArgs` to know what the call would send. */
export function hasArgsApart({ abridged, payloads }: Call): boolean {
  return abridged !== undefined || findPayload(payloads, 'request') !== undefined
}

/** An open call's arguments, exactly as its caller sent them. */
export async function readArgs({ payloads, settings }: Context, call: Call): Promise<Args | Refusal> {
  const { kept, redacted } = call.abridged ?? {}
  const requestKey = findPayload(call.payloads, 'request')
  const [shown, stored] = await Promise.all([
    kept && !redacted ? payloads.read(call, findPayload(call.payloads, 'args', 'open_args')) : call.args,
    payloads.read(call, requestKey),
  ])
  if (shown === undefined) return NOT_KEPT
  if (stored === undefined) return redacted || requestKey ? NOT_KEPT : storedArgs(shown)
  const request = stored.startsWith('[') ? stored : unseal(settings().secrets, 'request', stored)
  return request === undefined ? NOT_OPENED : unpackRequest(request, shown)
}
