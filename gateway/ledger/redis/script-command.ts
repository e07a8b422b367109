// A script's call as ioredis sends it. Its `defineCommand` copies the list of arguments five times and measures
// each argument three times, which took a thirtieth of a call's time.

import { hash } from 'node:crypto'
import { Command } from 'ioredis'
import { KEY_COUNT, SCRIPTS, type ScriptName } from './scripts.ts'

export type Argument = string | Buffer

/** Each script's digest, and the sockets that its source has been sent on. */
const sent = new Map(
  Object.entries(SCRIPTS).map(([name, lua]) => [name, { digest: hash('sha1', lua), on: new WeakSet() }]),
)

export class ScriptCommand extends Command {
  readonly #script: ScriptName
  readonly #keysAndArgs: readonly Argument[]

  constructor(script: ScriptName, keysAndArgs: readonly Argument[]) {
    // ioredis needs only a key, to choose a Cluster's node.
    super('evalsha', [script, 1, keysAndArgs[0] as string], { replyEncoding: 'utf8' })
    this.#script = script
    this.#keysAndArgs = keysAndArgs
  }

  /** The source goes first on each socket. After a NOSCRIPT, later commands would overtake the one that is resent. */
  override toWritable(socket: object): Buffer {
    const { digest, on } = sent.get(this.#script) as { digest: string; on: WeakSet<object> }
    const head = on.has(socket) ? ['evalsha', digest] : ['eval', SCRIPTS[this.#script]]
    on.add(socket)
    return encodeCommand([...head, `${KEY_COUNT}`, ...this.#keysAndArgs])
  }
}

/** Texts that follow each other are joined, and then written at once. */
function encodeCommand(args: readonly Argument[]): Buffer {
  const pieces: Argument[] = []
  let text = `*${args.length}\r\n`
  let size = text.length
  for (const arg of args) {
    const bytes = Buffer.byteLength(arg)
    const header = `$${bytes}\r\n`
    size += header.length + bytes + 2
    if (typeof arg === 'string') text += `${header}${arg}\r\n`
    else {
      pieces.push(text + header, arg)
      text = '\r\n'
    }
  }
  pieces.push(text)

  const encoded = Buffer.allocUnsafe(size)
  let end = 0
  for (const piece of pieces)
    end += typeof piece === 'string' ? encoded.write(piece, end) : piece.copy(encoded, end)
  return encoded
}
