import type { VNode } from 'preact'
import type { MeterItem } from '../../../state/meters.ts'
import type { Usage, UsagePoint } from '../../reads/usage.ts'
import { clockTime, count, keyLabel } from '../format.ts'

const SIZE = 100

export function identityOf({ meter, tenant, key }: Pick<MeterItem, 'meter' | 'tenant' | 'key'>): string {
  return JSON.stringify([meter, tenant, key])
}

interface ChartProps {
  readonly item: MeterItem
  readonly usage: Usage | undefined
}

function pointsOf({ item, usage }: ChartProps): readonly UsagePoint[] {
  return usage?.items.find((series) => identityOf(series) === identityOf(item))?.points ?? []
}

function topOf(props: ChartProps): number {
  const { limit, used } = props.item
  return Math.max(limit ?? 0, used, 1, ...pointsOf(props).map(([, committed, held]) => committed + held))
}

/** Steps of use from the journal, ending in the live reading. */
export function Sparkline(props: ChartProps): VNode {
  const { item, usage } = props
  const [from, until] = usage ? [Date.parse(usage.from), Date.parse(usage.until)] : [0, 1]
  const past = pointsOf(props)
  const live: UsagePoint = [until - (until - from) / SIZE, item.committed, item.held]
  const points = [...past.filter(([at]) => at < live[0]), live]
  const top = topOf(props)
  const x = (at: number): number => Math.max(0, ((at - from) / Math.max(1, until - from)) * SIZE)
  const y = (amount: number): number => SIZE - (amount / top) * SIZE
  const steps = (amountOf: (point: UsagePoint) => number): string =>
    `M0 ${SIZE}${points.map((point) => `H${x(point[0])}V${y(amountOf(point))}`).join('')}H${SIZE}`
  const used = steps(([, committed, held]) => committed + held)
  return (
    <svg
      class="chart"
      viewBox={`0 0 ${SIZE} ${SIZE}`}
      preserveAspectRatio="none"
      role="img"
      aria-label={`Use over time: ${keyLabel(item.key)}`}
    >
      {typeof item.limit === 'number' && <path class="limit" d={`M0 ${y(item.limit)}H${SIZE}`} />}
      <path class="area" d={`${used}V${SIZE}Z`} />
      <path class="area" d={`${steps(([, committed]) => committed)}V${SIZE}Z`} />
      <path class="line" d={used} />
    </svg>
  )
}

export function UsageChart({ item, usage }: ChartProps): VNode {
  return (
    <figure class="usage">
      <div class="axis muted">
        <span>{count(topOf({ item, usage }))}</span>
        <span>0</span>
      </div>
      <Sparkline item={item} usage={usage} />
      <figcaption class="spread muted">
        <span>{usage && clockTime(usage.from)}</span>
        {usage?.sampled && <span>Sampled from the journal</span>}
        <span>now</span>
      </figcaption>
    </figure>
  )
}
