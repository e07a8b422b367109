import { figure, median } from './figures.ts'

export interface Bar {
  readonly label: string
  readonly rates: readonly number[]
  readonly kind: 'holdgate' | 'safe' | 'overspends'
}

export interface Panel {
  readonly title: string
  readonly bars: readonly Bar[]
}

const WIDTH = 760
const ROW = 28
const BARS_FROM = 170
const LONGEST_BAR = 420

const STYLE = `text { font: 14px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 }
.holdgate { fill: #0969da } .safe { fill: #8c959f } .overspends { fill: #e5a39b } line { stroke: #1f2328 }`

function drawBar({ label, rates, kind }: Bar, y: number, scale: number): string {
  const x = (rate: number): number => Math.round(BARS_FROM + rate * scale)
  const middle = median(rates)
  const highest = x(Math.max(...rates))
  return `<text x="${BARS_FROM - 10}" y="${y + 15}" text-anchor="end">${label}</text>
<rect class="${kind}" x="${BARS_FROM}" y="${y}" width="${Math.max(1, x(middle) - BARS_FROM)}" height="20" rx="2"/>
<line x1="${x(Math.min(...rates))}" x2="${highest}" y1="${y + 10}" y2="${y + 10}"/>
<text x="${highest + 8}" y="${y + 15}">${figure(middle)}${kind === 'overspends' ? ', overspends' : ''}</text>`
}

/** Bars of medians, each with a line from its lowest round to its highest. Each panel has its own scale. */
export function rateChart(panels: readonly Panel[]): string {
  const parts: string[] = []
  let y = 12
  for (const { title, bars } of panels) {
    const scale = LONGEST_BAR / Math.max(1, ...bars.flatMap(({ rates }) => rates))
    parts.push(`<text class="title" x="16" y="${y + 15}">${title}</text>`)
    parts.push(...bars.map((bar, position) => drawBar(bar, y + (position + 1) * ROW, scale)))
    y += (bars.length + 1.5) * ROW
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}" role="img">
<title>Calls a second on one hot budget</title>
<style>${STYLE}</style>
<rect width="${WIDTH}" height="${y}" fill="#fff"/>
${parts.join('\n')}
</svg>
`
}
