import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { FACT_STATUSES, type FactValue } from '../../../model/fact.ts'
import type { FactItem } from '../../../state/facts.ts'
import type { FactList } from '../../routes/facts.ts'
import { type Api, withQuery } from '../data/api.ts'
import { linkTo, type Place } from '../data/place.ts'
import { usePages, useResource } from '../data/resource.ts'
import { useSession } from '../data/session.ts'
import { clockTime, keyLabel, plural, visible, words } from '../format.ts'
import { Badge, Empty, Heading, Paged, TenantTag, Time } from '../parts/basics.tsx'
import { Choice, Dialog } from '../parts/forms.tsx'

type Spec = FactList['declared'][string]

const STATUSES = FACT_STATUSES.filter((status) => status !== 'unknown').map(
  (status) => [status, words(status)] as const,
)

function show(value: FactValue | undefined): string {
  return value === undefined ? 'no value' : visible(String(value))
}

interface Confirming {
  /** As it was when the dialog opened, so that a change since then is refused. */
  readonly fact: FactItem
  readonly value: FactValue | undefined
}

function Confirm({ fact, value, spec, onClose }: Confirming & { spec: Spec; onClose: () => void }): VNode {
  const confirm = (api: Api, fields: FormData): Promise<unknown> => {
    const text = String(fields.get('value'))
    const typed = { string: text, integer: Number(text), boolean: text === 'true' }[spec.type]
    return api.json(withQuery(`facts/${fact.name}`, { tenant: fact.tenant }), {
      method: 'PUT',
      // A text field drops line breaks, so a value that was left alone is sent as it was.
      body: { key: fact.key, value: text === String(value).replace(/[\r\n]/g, '') ? value : typed },
      headers: { 'if-match': `"${fact.version}"` },
    })
  }
  return (
    <Dialog
      title={`Confirm ${fact.name}: ${keyLabel(fact.key)}`}
      confirm="Confirm"
      onConfirm={confirm}
      onClose={onClose}
    >
      <label class="field">
        {spec.type === 'boolean' ? 'Value (true or false)' : 'Value'}
        <input
          name="value"
          type={spec.type === 'integer' ? 'number' : 'text'}
          pattern={spec.type === 'boolean' ? 'true|false' : undefined}
          required={spec.type !== 'string'}
          autocomplete="off"
          defaultValue={String(value ?? '')}
        />
      </label>
      <p class="muted">Rules can read a value only once it is confirmed.</p>
    </Dialog>
  )
}

function FactCard({
  fact,
  onConfirm,
}: {
  fact: FactItem
  onConfirm: ((confirming: Confirming) => void) | undefined
}): VNode {
  const { name, key, status, value, source, updated_at, expires_at, rival, invalidated_by, history } = fact
  const sides = [{ value, source, at: updated_at }, ...(rival ? [rival] : [])]
  return (
    <li class="card padded stack tight" aria-label={`${name}: ${keyLabel(key)}`}>
      <div class="spread">
        <h2>
          {name} {key.length > 0 && <span class="muted">{keyLabel(key)}</span>}{' '}
          <TenantTag tenant={fact.tenant} />
        </h2>
        <Badge word={status} />
      </div>
      <ul class="sides">
        {sides.map((side) => (
          <li key={side.source} class={`notice ${rival ? 'bad' : 'plain'}`}>
            <div>
              <code>{show(side.value)}</code>
              <p class="small muted">
                {side.source && `From ${visible(side.source.replace(':', ' '))}, `}
                {side.at && <Time at={side.at} />}
              </p>
            </div>
            {onConfirm && (
              <button type="button" onClick={() => onConfirm({ fact, value: side.value })}>
                {status === 'confirmed' ? 'Change' : 'Confirm'}
              </button>
            )}
          </li>
        ))}
      </ul>
      {invalidated_by.map((id) => (
        <a key={id} class="more" href={linkTo('calls', id)}>
          A call that changes it has not ended
        </a>
      ))}
      <details class="small">
        <summary>
          Version {fact.version}, {plural(history.length, 'change')} on record
          {expires_at && `. Fresh until ${clockTime(expires_at)}`}
        </summary>
        {history.map((revision) => (
          <p key={revision.version} class="comparison">
            <span>
              <Badge word={revision.status} /> <code>{show(revision.value)}</code>
            </span>
            <span class="muted">
              {visible(revision.source.replace(':', ' '))}, {clockTime(revision.at)}
            </span>
          </p>
        ))}
      </details>
    </li>
  )
}

export function Facts({ query: { status } }: Pick<Place, 'query'>): VNode {
  const { isAdmin } = useSession()
  const pages = usePages<FactItem>(withQuery('facts', { status }))
  const declared = useResource<FactList>('facts?limit=1', { restMs: 5000 }).data?.declared
  const [confirming, setConfirming] = useState<Confirming>()
  const spec = confirming && declared?.[confirming.fact.name]
  const empty = (
    <Empty icon="facts" title={status ? 'No fact has that status' : 'No facts yet'}>
      A fact declared under <code>facts</code> appears once an operator, an agent or a call writes it.
    </Empty>
  )
  return (
    <>
      <Heading title="Facts" about="What rules know about the world, and who said so." />
      <div class="filters">
        <Choice
          label="Status"
          value={status}
          options={[['', 'Any'], ...STATUSES]}
          onChange={(chosen) => location.replace(linkTo('facts', undefined, { status: chosen }))}
        />
      </div>
      <Paged pages={pages} empty={empty}>
        {(facts) => (
          <ul class="stack">
            {facts.map((fact) => (
              <FactCard
                key={JSON.stringify([fact.name, fact.tenant, fact.key])}
                fact={fact}
                onConfirm={isAdmin ? setConfirming : undefined}
              />
            ))}
          </ul>
        )}
      </Paged>
      {confirming && spec && <Confirm {...confirming} spec={spec} onClose={() => setConfirming(undefined)} />}
    </>
  )
}
