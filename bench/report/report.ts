import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { figure, median, withSpread } from './figures.ts'

type Bound = readonly ['at least' | 'at most' | 'under' | 'above', number]

interface Verdict {
  readonly suite: string
  readonly target: string
  readonly measured: string
  readonly met: boolean
  /** Missing it is a fault on any machine, however slow. */
  readonly promise: boolean
}

function meets(value: number, [relation, limit]: Bound): boolean {
  if (relation === 'at least') return value >= limit
  if (relation === 'at most') return value <= limit
  return relation === 'under' ? value < limit : value > limit
}

/** Prints Markdown as the results come in, and keeps a copy in the folder. */
export class Report {
  readonly folder: string
  readonly #verdicts: Verdict[] = []
  #suite = ''

  constructor(folder: string) {
    this.folder = folder
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, 'report.md'), '')
  }

  get keptPromises(): boolean {
    return this.#verdicts.every(({ met, promise }) => met || !promise)
  }

  paragraph(text: string): void {
    console.log(`${text}\n`)
    appendFileSync(join(this.folder, 'report.md'), `${text}\n\n`)
  }

  table(head: readonly string[], rows: readonly (readonly string[])[]): void {
    const widths = head.map((_, column) =>
      Math.max(3, ...[head, ...rows].map((row) => row[column]?.length ?? 0)),
    )
    const line = (row: readonly string[]): string =>
      `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`
    this.paragraph([head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n'))
  }

  file(name: string, content: string): void {
    writeFileSync(join(this.folder, name), content)
    this.paragraph(`Wrote ${name}.`)
  }

  /** A target for speed or memory, judged by the median of its rounds. */
  target(name: string, rounds: readonly number[], bound: Bound): void {
    const target = `${name}: ${bound[0]} ${figure(bound[1])}`
    const met = meets(median(rounds), bound)
    this.#verdicts.push({ suite: this.#suite, target, measured: withSpread(rounds), met, promise: false })
  }

  promise(target: string, met: boolean, measured: string): void {
    this.#verdicts.push({ suite: this.#suite, target, measured, met, promise: true })
  }

  /** A suite that breaks is reported, and the next one still runs. */
  async suite(name: string, run: () => Promise<void>): Promise<void> {
    const startedAt = Date.now()
    this.#suite = name
    this.paragraph(`## ${name}`)
    await run().catch((error) => {
      console.error(error)
      this.promise('The suite runs to its end', false, String(error).split('\n')[0] as string)
    })
    const rows = this.#verdicts
      .filter(({ suite }) => suite === name)
      .map(({ met, target, measured }) => [met ? 'met' : 'MISSED', target, measured])
    this.table(['', 'Target', 'Measured'], rows)
    this.paragraph(`Took ${Math.round((Date.now() - startedAt) / 1000)} s.`)
    writeFileSync(join(this.folder, 'targets.json'), `${JSON.stringify(this.#verdicts, null, 2)}\n`)
  }
}
