/** From this size on, holding a text's bytes for a whole call costs more than encoding it again. */
export const ENCODED_AGAIN_FROM = 256 << 10

/** A proxied request as it was sent. It stays beside the arguments that were read from it. */
export interface OriginalRequest {
  /**
   * The route that it was read by, as `routeKeyOf` writes it. Absent when the request must be built afresh
   * whatever the rules read, and then only its media type and its files are used.
   */
  readonly route: string | undefined
  /** The path under the upstream's URL, and the query. */
  readonly target: string
  readonly contentType: string | undefined
  /** Text for JSON and forms. */
  readonly body: string | Buffer
  /** What that text was decoded from, if it is still at hand. */
  readonly bytes?: Buffer | undefined
  /** Arguments that are out of place or oddly spelt, so that an upstream might read them otherwise. */
  readonly irregular: readonly string[]
  /** Of what the arguments only describe: files, or a raw body. It tells two uploads apart. */
  readonly contentDigest: string | undefined
}

/** Frameworks ignore case, and take `a.b` for a part of `a`. Names in `irregular` are compared in this form. */
export function stemOf(name: string): string {
  return (name.split('.', 1)[0] as string).toLowerCase()
}
