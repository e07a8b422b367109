import type { VNode } from 'preact'
import type { MeterView } from '../../../model/refusal.ts'
import { count, keyLabel } from '../format.ts'
import { Legend, MeterBar } from './meter-bar.tsx'

type Views = Readonly<Record<string, MeterView>>

function Reading({ when, meter, view }: { when: string; meter: string; view: MeterView }): VNode {
  const { used, committed, held, charge, after, limit } = view
  return (
    <div class="then-now">
      <span class="muted">{when}</span>
      <MeterBar label={`${meter}: ${when}`} committed={committed} held={held} charge={charge} limit={limit} />
      <span class="figure">
        {count(used)} + {count(charge)} ={' '}
        <strong class={after > (limit ?? Infinity) ? 'over' : ''}>{count(after)}</strong>
        {limit !== undefined && <span class="muted"> of {count(limit)}</span>}
      </span>
    </div>
  )
}

/** What a call's decision read, and for a pending call what it would read now. */
export function Readings({ past, now }: { past: Views; now: Views | undefined }): VNode {
  const meters = Object.entries({ ...past, ...now })
  return (
    <div class="stack">
      {meters.map(([meter, { key, unit }]) => (
        <div key={meter}>
          <p>
            <strong>{meter}</strong>{' '}
            <span class="muted">
              {keyLabel(key)}
              {unit && `, in ${unit}`}
            </span>
          </p>
          {past[meter] && <Reading when="Then" meter={meter} view={past[meter]} />}
          {now?.[meter] && <Reading when="Now" meter={meter} view={now[meter]} />}
        </div>
      ))}
      <Legend withCharge />
    </div>
  )
}
