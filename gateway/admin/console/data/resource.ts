// Reading from the API and keeping it fresh, and acting on it.

import { useEffect, useMemo, useState } from 'preact/hooks'
import type { Page } from '../../reads/page.ts'
import { type Api, messageOf, withQuery } from './api.ts'
import { useSession } from './session.ts'

const PAGE_SIZE = 50
const EMPTY_PAGES_FOLLOWED = 10
/** After a request, rest this many times as long as it took, so a slow gateway is asked less often. */
const REST_FACTOR = 3
const LONGEST_REST_MS = 3000

export interface Resource<Data> {
  /** Kept through a later error. */
  readonly data?: Data | undefined
  readonly error?: string | undefined
}

interface Reading<Data> {
  readonly restMs?: number
  readonly read?: (api: Api, path: string, signal: AbortSignal) => Promise<Data>
}

export function useResource<Data>(
  resource: string,
  { restMs = 0, read }: Reading<Data> = {},
): Resource<Data> {
  const { api, pulse, tenant } = useSession()
  const path = /[?&]tenant=/.test(resource) ? resource : withQuery(resource, { tenant })
  const [state, setState] = useState<Resource<Data> & { source?: object }>({})
  // What was read for another path, or in another way, is never shown.
  const source = useMemo(() => ({ path, read }), [path, read])

  useEffect(() => {
    const leaving = new AbortController()
    const { signal } = leaving
    let isBusy = false
    let isStale = false
    const refresh = async (): Promise<void> => {
      isStale = true
      if (isBusy) return
      isBusy = true
      while (isStale && !signal.aborted) {
        isStale = false
        const started = performance.now()
        const outcome = await (read?.(api, path, signal) ?? api.json<Data>(path, { signal })).then(
          (data) => ({ data, error: undefined }),
          (error) => ({ error: messageOf(error) }),
        )
        if (!signal.aborted)
          setState((old) => ({ ...(old.source === source ? old : { source }), ...outcome }))
        const earnedMs = Math.min((performance.now() - started) * REST_FACTOR, LONGEST_REST_MS)
        await new Promise((resolve) => setTimeout(resolve, Math.max(restMs, earnedMs)))
      }
      isBusy = false
    }
    refresh()
    signal.addEventListener('abort', pulse.listen(refresh))
    return () => leaving.abort()
  }, [api, pulse, source, restMs])

  return state.source === source ? state : {}
}

/** A filter can leave a page empty although there are more to look through. */
async function readFilledPage<Item>(api: Api, path: string, signal: AbortSignal): Promise<Page<Item>> {
  let page = await api.json<Page<Item>>(path, { signal })
  for (
    let hops = 0;
    hops < EMPTY_PAGES_FOLLOWED && page.items.length === 0 && page.next !== null;
    hops += 1
  ) {
    page = await api.json(withQuery(path.replace(/&cursor=[^&]*/, ''), { cursor: page.next }), { signal })
  }
  return page
}

export interface Pages<Item> extends Resource<Page<Item>> {
  readonly number: number
  readonly back: (() => void) | undefined
  readonly forward: (() => void) | undefined
}

/** One page at a time, so that a list of any length costs the same. */
export function usePages<Item>(path: string): Pages<Item> {
  const list = `${useSession().tenant} ${path}`
  const [trail, setTrail] = useState({ list, cursors: [] as string[] })
  const cursors = trail.list === list ? trail.cursors : []
  const resource = useResource<Page<Item>>(withQuery(path, { limit: PAGE_SIZE, cursor: cursors.at(-1) }), {
    read: readFilledPage,
  })
  const next = resource.data?.next
  return {
    ...resource,
    number: cursors.length + 1,
    back: cursors.length === 0 ? undefined : () => setTrail({ list, cursors: cursors.slice(0, -1) }),
    forward: next ? () => setTrail({ list, cursors: [...cursors, next] }) : undefined,
  }
}

export interface Action {
  readonly isBusy: boolean
  readonly error: string | undefined
  run(work: (api: Api) => Promise<unknown>): Promise<void>
}

export function useAction(): Action {
  const { api, pulse } = useSession()
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false })
  const run: Action['run'] = async (work) => {
    setState({ isBusy: true })
    const error = await work(api).then(() => undefined, messageOf)
    setState({ isBusy: false, error })
    pulse.beat()
  }
  return { isBusy: state.isBusy, error: state.error, run }
}
