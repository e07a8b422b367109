import type { VNode } from 'preact'
import { useCallback, useState } from 'preact/hooks'
import type { Page } from '../../reads/page.ts'
import type { ListedCall, Resolution } from '../../routes/calls.ts'
import type { Status } from '../../routes/gateway.ts'
import { type Api, withQuery } from '../data/api.ts'
import { useResource } from '../data/resource.ts'
import { useSession } from '../data/session.ts'
import { clockTime, plural } from '../format.ts'
import { Empty, Heading, Loaded } from '../parts/basics.tsx'
import { Choice, Dialog, NoteField } from '../parts/forms.tsx'
import { Queue } from '../parts/queue.tsx'

const OUTCOMES = [
  ['', 'Choose…'],
  ['committed', 'They happened: book the charges'],
  ['failed', 'They did not happen: give the holds back'],
] as const

/** Goes through every page of a resolution. */
async function resolveAll(api: Api, path: string, body: object): Promise<Resolution['items']> {
  const items: Resolution['items'][number][] = []
  let cursor: string | null = null
  do {
    const page: Resolution = await api.json(path, { method: 'POST', body: { ...body, cursor } })
    items.push(...page.items)
    cursor = page.next
  } while (cursor !== null)
  return items
}

/** Calls that fall into doubt after `before`, when the dialog opened, are left alone. */
function ResolveMany({ before, onClose }: { before: string; onClose: () => void }): VNode {
  const { tenant } = useSession()
  const [tool, setTool] = useState('')
  const [outcome, setOutcome] = useState('')
  const queue = useResource<Page<ListedCall>>(withQuery('calls', { state: 'in_doubt' }), { restMs: 5000 })
  const tools = [...new Set(queue.data?.items.map((call) => call.tool))]
  const filter = { before, tool: tool || undefined }
  const preview = useResource<Resolution['items']>('calls/resolve', {
    restMs: 5000,
    read: useCallback(
      (api: Api, path: string) =>
        resolveAll(api, path, { before, tool: tool || undefined, outcome: 'failed', dry_run: true }),
      [before, tool],
    ),
  })
  const resolve = async (api: Api, fields: FormData): Promise<void> => {
    const body = { ...filter, outcome, note: fields.get('note') }
    const [refused] = (await resolveAll(api, withQuery('calls/resolve', { tenant }), body)).filter(
      ({ error }) => error,
    )
    if (refused) throw new Error(`Some calls were not resolved. ${refused.id}: ${refused.error?.message}`)
  }
  return (
    <Dialog
      title="Resolve many calls"
      confirm="Resolve"
      isReady={outcome !== '' && Boolean(preview.data?.length)}
      onConfirm={resolve}
      onClose={onClose}
    >
      <Choice
        label="Tool"
        value={tool}
        options={[['', 'Every tool'], ...tools.map((name) => [name, name] as const)]}
        onChange={setTool}
      />
      <Choice label="Outcome" value={outcome} options={OUTCOMES} onChange={setOutcome} />
      <NoteField />
      <Loaded from={preview}>
        {({ length }) => (
          <p class="notice doubt">
            This resolves <strong>{plural(length, 'call')}</strong> in doubt since before {clockTime(before)}.
            It cannot be undone.
          </p>
        )}
      </Loaded>
    </Dialog>
  )
}

export function Doubt({ id, status }: { id: string | undefined; status: Status | undefined }): VNode {
  const [before, setBefore] = useState<string>()
  const { isAdmin } = useSession()
  const empty = (
    <Empty icon="doubt" title="Nothing is in doubt">
      A call comes here when its upstream times out or breaks off, so that nobody knows whether it took
      effect.
    </Empty>
  )
  return (
    <>
      <Heading
        title="In doubt"
        about="These may have taken effect. They are never refunded or sent again on a guess."
      >
        {isAdmin && status !== undefined && status.calls.in_doubt.count > 1 && (
          <button type="button" onClick={() => setBefore(status.now)}>
            Resolve many
          </button>
        )}
      </Heading>
      {before !== undefined && <ResolveMany before={before} onClose={() => setBefore(undefined)} />}
      <Queue section="doubt" state="in_doubt" id={id} empty={empty} />
    </>
  )
}
