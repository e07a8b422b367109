// What an operator can do with a call in its present state.

import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import type { CallDetail } from '../../routes/calls.ts'
import { useAction } from '../data/resource.ts'
import { useSession } from '../data/session.ts'
import { Problem } from './basics.tsx'
import { Dialog, NoteField } from './forms.tsx'

interface Option {
  readonly label: string
  readonly style: 'primary' | 'danger'
  readonly action: string
  readonly outcome?: string
}

const VOTES: readonly Option[] = [
  { label: 'Approve', style: 'primary', action: 'approve' },
  { label: 'Reject', style: 'danger', action: 'reject' },
]
const OUTCOMES: readonly Option[] = [
  { label: 'It happened', style: 'primary', action: 'resolve', outcome: 'committed' },
  { label: 'It did not happen', style: 'danger', action: 'resolve', outcome: 'failed' },
]

/** No button submits the form, so Enter in the note decides nothing. */
function Decide({ id, options }: { id: string; options: readonly Option[] }): VNode {
  const row = useRef<HTMLDivElement>(null)
  const { isBusy, error, run } = useAction()
  const decide = ({ action, outcome }: Option): Promise<void> => {
    const body = { note: row.current?.querySelector('input')?.value, outcome }
    return run((api) => api.json(`calls/${id}/${action}`, { method: 'POST', body }))
  }
  return (
    <>
      <div class="decide" ref={row}>
        <NoteField />
        <div class="buttons">
          {options.map((option) => (
            <button
              key={option.label}
              type="button"
              class={option.style}
              disabled={isBusy}
              onClick={() => decide(option)}
            >
              {option.label}
            </button>
          ))}
        </div>
      </div>
      <Problem message={error} />
    </>
  )
}

function Reverse({ id }: { id: string }): VNode {
  const [isOpen, setOpen] = useState(false)
  return (
    <div>
      <button type="button" onClick={() => setOpen(true)}>
        Give its charges back
      </button>
      {isOpen && (
        <Dialog
          title="Reverse this call?"
          confirm="Reverse"
          onConfirm={(api, fields) =>
            api.json(`calls/${id}/reverse`, { method: 'POST', body: { note: fields.get('note') } })
          }
          onClose={() => setOpen(false)}
        >
          <p>Its charges go back to their meters, once. Nothing is undone at the upstream.</p>
          <NoteField />
        </Dialog>
      )}
    </div>
  )
}

export function CallActions({ call }: { call: CallDetail }): VNode | null {
  const { me, isAdmin } = useSession()
  if (call.state === 'pending') {
    const roles = [...new Set(call.awaiting?.map(({ approval }) => approval))]
    if (!roles.some((role) => me.roles.includes(role))) {
      return <p class="muted">Voting needs the role {roles.join(' or ')}.</p>
    }
    const isOwn = call.user === me.id
    return (
      <>
        <Decide id={call.id} options={isOwn ? VOTES.slice(1) : VOTES} />
        {isOwn && <p class="muted">You cannot approve a call made for you.</p>}
      </>
    )
  }
  if (call.state === 'in_doubt') {
    return isAdmin ? (
      <Decide id={call.id} options={OUTCOMES} />
    ) : (
      <p class="muted">Resolving needs the role admin.</p>
    )
  }
  return call.state === 'committed' && isAdmin && call.holds.length > 0 ? <Reverse id={call.id} /> : null
}
