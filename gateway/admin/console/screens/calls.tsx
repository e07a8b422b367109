import type { VNode } from 'preact'
import { CALL_STATES, isOpen } from '../../../model/call.ts'
import type { ListedCall } from '../../routes/calls.ts'
import { type Query, withQuery } from '../data/api.ts'
import { linkTo, type Place } from '../data/place.ts'
import { usePages } from '../data/resource.ts'
import { clockTime, glimpse, visible, words } from '../format.ts'
import { Badge, Empty, Heading, Paged, Table, TenantTag, toneOf } from '../parts/basics.tsx'
import { CallPanel } from '../parts/call-panel.tsx'
import { Choice, Filter } from '../parts/forms.tsx'

const ENDED = CALL_STATES.filter((state) => !isOpen(state)).join(',')
const STATES = [['', 'All ended'] as const, ...CALL_STATES.map((state) => [state, words(state)] as const)]

function CallRow({ call, query }: { call: ListedCall; query: Query }): VNode {
  const isStopped = call.state === 'denied' || call.state === 'pending'
  return (
    <tr>
      <td class="figure">
        <a class="row-link" href={linkTo('calls', call.id, query)}>
          {clockTime(call.updated_at)}
        </a>
      </td>
      <td>
        <Badge word={call.state} />
      </td>
      <td>
        <strong>{visible(call.agent)}</strong> <TenantTag tenant={call.tenant} />
      </td>
      <td>{call.tool}</td>
      <td class="wide clip muted">
        {glimpse(call.args_text)}
        {isStopped && (
          <span class={`clip small stopped ${toneOf(call.state)}`}>
            Stopped by {call.rules.join(', ') || words(call.refusal?.code ?? '')}
          </span>
        )}
      </td>
    </tr>
  )
}

export function Calls({ query }: Pick<Place, 'query'>): VNode {
  const { state, agent, tool } = query
  const pages = usePages<ListedCall>(withQuery('calls', { state: state ?? ENDED, agent, tool }))
  const narrow = (change: Query): void =>
    location.replace(linkTo('calls', undefined, { ...query, ...change }))
  const isFiltered = (state ?? agent ?? tool) !== undefined
  const empty = (
    <Empty icon="calls" title={isFiltered ? 'No call matches' : 'No call has ended yet'}>
      {isFiltered ? (
        <a href={linkTo('calls')}>Clear the filters</a>
      ) : (
        'Calls appear here as agents make them.'
      )}
    </Empty>
  )
  return (
    <>
      <Heading title="Calls" about="What agents asked for, and what became of it." />
      <div class="filters">
        <Choice label="State" value={state} options={STATES} onChange={(state) => narrow({ state })} />
        <Filter label="Agent" value={agent} onChange={(agent) => narrow({ agent })} />
        <Filter label="Tool" value={tool} onChange={(tool) => narrow({ tool })} />
        <Filter
          label="Call id"
          value=""
          onChange={(id) => id && location.assign(linkTo('calls', id, query))}
        />
      </div>
      <Paged pages={pages} empty={empty}>
        {(calls) => (
          <div class="card">
            <Table columns={['Time', 'State', 'Agent', 'Tool', 'Arguments']}>
              {calls.map((call) => (
                <CallRow key={call.id} call={call} query={query} />
              ))}
            </Table>
          </div>
        )}
      </Paged>
    </>
  )
}

export function OneCall({ id, query }: { id: string; query: Query }): VNode {
  return (
    <div class="narrow">
      <a class="back" href={linkTo('calls', undefined, query)}>
        All calls
      </a>
      <CallPanel key={id} id={id} />
    </div>
  )
}
