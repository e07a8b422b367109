import type { Diagnostic } from '../model/diagnostic.ts'

export type Path = readonly (string | number)[]

/** Collects what is wrong with a configuration, so that its author hears of everything at once. */
export class Problems {
  readonly errors: Diagnostic[] = []
  readonly warnings: Diagnostic[] = []

  error(path: Path, message: string, suggestion?: string): void {
    this.errors.push({ path, message, suggestion })
  }

  warn(path: Path, message: string, suggestion?: string): void {
    this.warnings.push({ path, message, suggestion })
  }
}
