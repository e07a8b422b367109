import { isJsonObject, type JsonObject } from '../../model/json.ts'
import { describeFailure, type RequestOptions, resultOf, type Session } from './session.ts'

export interface Listing {
  /** As the server describes them, in its order. A name may occur twice. */
  readonly tools: readonly JsonObject[]
  /** Why tools may be missing. */
  readonly incomplete?: string | undefined
}

const MAX_PAGES = 1000

/** Walks the pages of `tools/list`, and ends even if the server's cursors never do. */
export async function listTools(session: Session, options: RequestOptions): Promise<Listing> {
  const tools = new Map<string, JsonObject>()
  const cursors = new Set<string>()
  const listing = (incomplete?: string): Listing => ({ tools: [...tools.values()], incomplete })
  let params: JsonObject = {}
  while (cursors.size < MAX_PAGES) {
    const delivery = await session.request('tools/list', params, options)
    const { tools: page, nextCursor } = resultOf(delivery) ?? {}
    if (!Array.isArray(page)) return listing(describeFailure(delivery))
    // A page that comes twice adds nothing.
    for (const tool of page.filter(isJsonObject)) tools.set(JSON.stringify(tool), tool)
    if (typeof nextCursor !== 'string') return listing()
    if (cursors.has(nextCursor)) return listing('its cursor does not advance')
    cursors.add(nextCursor)
    params = { cursor: nextCursor }
  }
  return listing(`it has more than ${MAX_PAGES} pages`)
}
