import { dirname, resolve } from 'node:path'
import type { Config } from '../config/config.ts'
import { readTextFile } from '../config/text-file.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { maskSecrets } from './mask-secrets.ts'
import { printable } from './output.ts'

const EXCERPT_WIDTH = 120

/** Gives the mistakes that `work` finds in a configuration their files and lines. */
export async function located<T>(config: Config, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(error.diagnostics.map(config.locate)) : error
  }
}

/** The place, the message, a marked excerpt and the suggestion. Files are relative to `configFile`. */
export function showDiagnostics(
  severity: 'error' | 'warning',
  diagnostics: readonly Diagnostic[],
  configFile: string,
): string {
  const linesOf = new Map<string, string[]>()
  const shown = diagnostics.map((diagnostic) => {
    const { file, line, column, path, message, suggestion } = diagnostic
    if (file !== undefined && !linesOf.has(file))
      linesOf.set(file, readLines(resolve(dirname(configFile), file)))
    const place = file === undefined ? path?.join('.') : [file, line, column].filter(Boolean).join(':')
    const source = linesOf.get(file ?? '')?.[(line ?? 0) - 1]
    return [
      `${place ? `${place}: ` : ''}${severity}: ${message}`,
      ...(source ? excerpt(source, diagnostic) : []),
      ...(suggestion ? [`  ${suggestion}`] : []),
    ].join('\n')
  })
  return shown.join('\n\n').split('\n').map(printable).join('\n')
}

function readLines(file: string): string[] {
  try {
    return readTextFile(file).split('\n')
  } catch {
    return []
  }
}

function excerpt(source: string, { line, column, length = 1, path }: Diagnostic): string[] {
  const start = Math.max(0, (column ?? 1) - EXCERPT_WIDTH + 20)
  const masked = maskSecrets(source.replaceAll('\t', ' '), path, column)
  const text = masked.slice(start, start + EXCERPT_WIDTH)
  const indent = column === undefined ? text.length - text.trimStart().length : column - 1 - start
  const marked = Math.max(1, Math.min(column === undefined ? text.length : length, text.length - indent))
  const gutter = ' '.repeat(String(line).length)
  return [`  ${line} | ${text}`, `  ${gutter} | ${' '.repeat(indent)}${'^'.repeat(marked)}`]
}
