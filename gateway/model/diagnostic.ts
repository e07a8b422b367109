/** A mistake in the configuration or a policy. It has a `file` and `line`, or a `path` to find them by. */
export interface Diagnostic {
  readonly message: string
  readonly suggestion?: string | undefined
  /** Where in the configuration as its author wrote it, such as `['tools', 'debit', 'charges', 'spend']`. */
  readonly path?: readonly (string | number)[] | undefined
  /** Relative to the configuration's folder. `line` and `column` start at 1; `length` is in characters. */
  readonly file?: string | undefined
  readonly line?: number | undefined
  readonly column?: number | undefined
  readonly length?: number | undefined
}

export function describeDiagnostic({ message, suggestion, path, file, line }: Diagnostic): string {
  const place = file === undefined ? path?.join('.') : `${file}${line === undefined ? '' : `:${line}`}`
  return `${place ? `${place}: ` : ''}${message}${suggestion ? ` ${suggestion}` : ''}`
}

/** Stops a start, a reload or a check, with every mistake that was found. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError'
  readonly diagnostics: readonly Diagnostic[]

  constructor(diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(describeDiagnostic).join('\n'))
    this.diagnostics = diagnostics
  }
}
