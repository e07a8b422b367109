import type { JournalEntry } from '../../model/journal.ts'

/** Findings and notes past this many of a kind are only counted. */
const LISTED_PER_KIND = 100

export type FindingKind =
  /** The rules, on the true state, do not give the recorded answer. */
  | 'decision'
  /** A release took a meter past its limit. */
  | 'limit'
  | 'gap'
  /** A reading is not the sum of the entries before it. */
  | 'meter'
  /** A decision saw a control, token, override or fact other than the journal's. */
  | 'state'
  /** A call did what its life does not allow, or held or booked the wrong amount. */
  | 'call'
  /** A file or an entry was changed, cut short or removed. */
  | 'damage'

export interface Finding {
  readonly kind: FindingKind
  readonly message: string
  readonly shard?: number | undefined
  readonly seq?: number | undefined
  readonly at?: string | undefined
  readonly call?: string | undefined
}

/** Entries that followed one another with no gap. */
export interface Run {
  readonly shard: number
  readonly first: number
  last: number
}

export interface AuditReport {
  /** True when there is no finding. Notes do not count against it. */
  ok: boolean
  entries: number
  /** How many were made again. */
  decisions: number
  /** How many of the ledger's counters were compared with the journal at the end. */
  counters: number
  readonly runs: Run[]
  /** All findings by kind, listed or not. */
  readonly counts: Partial<Record<FindingKind, number>>
  readonly findings: Finding[]
  /** What could not be checked, and what is allowed but worth knowing. */
  readonly notes: string[]
  /** The seal of the last file read. */
  seal?: string | undefined
}

export class Reporter {
  readonly report: AuditReport = {
    ok: true,
    entries: 0,
    decisions: 0,
    counters: 0,
    runs: [],
    counts: {},
    findings: [],
    notes: [],
  }
  readonly #tallies = new Map<string, { count: number; readonly first: string }>()

  find(kind: FindingKind, message: string, shard?: number, entry?: Partial<JournalEntry>): void {
    const { report } = this
    const count = (report.counts[kind] ?? 0) + 1
    report.ok = false
    report.counts[kind] = count
    if (count > LISTED_PER_KIND) return
    const at = entry?.at === undefined ? undefined : (new Date(entry.at).toJSON() ?? undefined)
    report.findings.push({ kind, message, shard, seq: entry?.seq, at, call: entry?.call })
  }

  note(message: string): void {
    if (this.report.notes.length < LISTED_PER_KIND) this.report.notes.push(message)
  }

  /** One note for something that may happen any number of times. */
  tally(what: string, shard: number, { seq }: JournalEntry): void {
    const tally = this.#tallies.get(what) ?? { count: 0, first: `shard ${shard}, entry ${seq}` }
    tally.count += 1
    this.#tallies.set(what, tally)
  }

  finish(): AuditReport {
    for (const [what, { count, first }] of this.#tallies)
      this.report.notes.push(`${what}: ${count}, first at ${first}.`)
    return this.report
  }
}

/** Where the checks of one entry report to. */
export interface Witness {
  find(kind: FindingKind, message: string): void
  tally(what: string): void
}
