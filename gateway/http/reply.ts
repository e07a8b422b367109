// The gate's reply to a call, as an HTTP answer.

import type { ServerResponse } from 'node:http'
import { pipeline } from 'node:stream'
import type { Core, Reply } from '../gate/api.ts'
import { type Call, callPath } from '../model/call.ts'
import { Refusal } from '../model/refusal.ts'
import { alreadySent } from './app.ts'
import { callJson } from './call-json.ts'
import { jsonResponse } from './json-response.ts'
import { forbidRetry, type HeaderMap, markCall, problem } from './problem.ts'

type ReplyOf<Kind extends Reply['kind']> = Extract<Reply, { kind: Kind }>

/** Node joins a text to the headers, and queues a Buffer after them. Up to this size, the text is cheaper. */
const JOINED_BYTES = 2048

function showCall(call: Call, status: number, location: string, replayed: boolean): Response {
  const headers: HeaderMap = { location }
  markCall(headers, call, replayed)
  return jsonResponse(callJson(call), status, headers)
}

export function acceptPending({ call, replayed }: ReplyOf<'pending'>, location: string): Response {
  return showCall(call, 202, location, replayed)
}

/** For an upstream's own SDK, which would take 202 for success. */
export function refusePending({ call, replayed }: ReplyOf<'pending'>, location: string): Response {
  const message = `The call ${call.id} waits for approval, and runs by itself once approved. Do not send it again; follow it at ${location}.`
  const reasons = call.awaiting?.flatMap(({ rule, reason }) => (reason === undefined ? [] : [[rule, reason]]))
  const details = { rules: call.rules, reasons: reasons?.length ? Object.fromEntries(reasons) : undefined }
  return problem(new Refusal('approval_pending', message, details), {
    call,
    replayed,
    headers: { location },
  })
}

function passAnswer({ call, answer, replayed }: ReplyOf<'answer'>, outgoing: ServerResponse): Response {
  const { status, body } = answer
  // Not a spread, whose copy V8 is slow to add fields to.
  const headers: HeaderMap = Object.assign({}, answer.headers)
  markCall(headers, call, replayed)
  if (call.state === 'in_doubt') forbidRetry(headers)
  if (status !== 204 && status !== 304 && outgoing.req.method !== 'HEAD')
    headers['content-length'] = `${body.length}`
  // Unlike `end`, `write` lets the other answers of this turn be made first, and then all go out together.
  outgoing
    .writeHead(status, headers)
    .write(body.length > JOINED_BYTES ? body : body.toString('latin1'), 'latin1', () => outgoing.end())
  return alreadySent()
}

function passStream({ call, status, headers, body }: ReplyOf<'stream'>, outgoing: ServerResponse): Response {
  // Without this header, nginx collects a stream before passing it on.
  const head: HeaderMap = { ...headers, 'x-accel-buffering': 'no' }
  markCall(head, call, false)
  outgoing.writeHead(status, head).flushHeaders()
  // If either side breaks, the other is destroyed: the caller never takes half a stream for a whole one.
  pipeline(body, outgoing, () => {})
  return alreadySent()
}

export function respond(
  reply: Reply,
  outgoing: ServerResponse,
  onPending: typeof acceptPending,
  core: Core,
): Response {
  switch (reply.kind) {
    case 'answer':
      return passAnswer(reply, outgoing)
    case 'stream':
      return passStream(reply, outgoing)
    case 'go_ahead':
      return showCall(reply.call, 201, callPath(reply.call.id, core.settings()), false)
    case 'pending':
      return onPending(reply, callPath(reply.call.id, core.settings()))
    case 'refused':
      return problem(reply.refusal, { call: reply.call, replayed: reply.replayed })
  }
}
