import { setMaxListeners } from 'node:events'

/** For a signal that each shard or each open request waits on. Past ten of them, Node would warn of a leak. */
export function sharedAbortController(): AbortController {
  const controller = new AbortController()
  setMaxListeners(0, controller.signal)
  return controller
}
