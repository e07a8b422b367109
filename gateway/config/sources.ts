// The main file and all that it includes, merged into one value that remembers where each part came from.

import { dirname } from 'node:path'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { isMap } from '../model/json.ts'
import { type EnvironmentOptions, interpolate } from './environment.ts'
import { type Files, resolveWritten } from './files.ts'
import { type Path, Problems } from './problems.ts'
import { YamlFile } from './yaml-file.ts'

export const NAMED_SECTIONS = ['upstreams', 'meters', 'facts', 'approvals', 'tools', 'agents', 'operators']
const LIST_SECTIONS = ['include', 'policies', 'jwt', 'webhooks', 'allowed_origins']
const YAML_EXTENSION = /\.(ya?ml|json)$/i

interface Origin {
  readonly yaml: YamlFile
  readonly folder: string
  /** In that file. A list's items have other indexes there than in the merged list. */
  readonly path: Path
}

/** Schemas and attributes take their types from YAML. Elsewhere the key decides how its text is read. */
function keepsText([section, , key]: Path): boolean {
  return !((section === 'tools' && key === 'input') || (section === 'agents' && key === 'attributes'))
}

export class Sources {
  readonly value: Record<string, unknown> = Object.create(null)
  /** False if a file could not be read, which would make all that it declares look unknown. */
  isComplete = true
  readonly #origins = new Map<string, Origin>()
  readonly #files: Files
  readonly #options: EnvironmentOptions
  readonly #problems: Problems

  constructor(mainFile: string, files: Files, options: EnvironmentOptions, problems: Problems) {
    this.#files = files
    this.#options = options
    this.#problems = problems
    this.#add(mainFile, [])
    // Counts it as found, so that including its own folder does not read it twice.
    if (this.isComplete) files.find(mainFile, YAML_EXTENSION, [])
    // The list grows as included files include others.
    for (const [index, written] of ((this.value.include ?? []) as unknown[]).entries()) {
      if (typeof written !== 'string' || written === '') continue
      const path = ['include', index]
      const errors = problems.errors.length
      const found = files.find(this.resolve(path, written), YAML_EXTENSION, path)
      if (problems.errors.length > errors) this.isComplete = false
      for (const file of found) this.#add(file, path)
    }
  }

  /** A file's name as written at `path`, which is relative to the file that holds it. */
  resolve(path: Path, written: string): string {
    return resolveWritten(this.#originOf(path)?.folder ?? '.', written)
  }

  locate(diagnostic: Diagnostic, part?: 'key' | 'value'): Diagnostic {
    if (diagnostic.file !== undefined || diagnostic.path === undefined) return diagnostic
    const origin = this.#originOf(diagnostic.path)
    return { ...diagnostic, ...origin?.yaml.locate(origin.path, part) }
  }

  #originOf(path: Path): Origin | undefined {
    for (const length of [2, 1, 0]) {
      const origin = this.#origins.get(path.slice(0, length).join('\n'))
      if (origin !== undefined) return { ...origin, path: [...origin.path, ...path.slice(length)] }
    }
    return undefined
  }

  #add(file: string, namedAt: Path): void {
    const text = this.#files.read(file, namedAt)
    const yaml = new YamlFile(this.#files.nameOf(file), text ?? '')
    const value = text === undefined ? undefined : this.#read(yaml, namedAt.length === 0)
    if (value === undefined) {
      this.isComplete = false
      return
    }
    const at = (...path: Path): Origin => ({ yaml, folder: dirname(file), path })
    if (namedAt.length === 0) this.#origins.set('', at())

    for (const [key, section] of Object.entries(value)) {
      const isNamed = NAMED_SECTIONS.includes(key)
      if (section === undefined || (section === null && (isNamed || LIST_SECTIONS.includes(key)))) continue
      const present = this.value[key]
      if (LIST_SECTIONS.includes(key)) {
        const list = (present ?? []) as unknown[]
        this.value[key] = list
        for (const [index, item] of [section].flat().entries()) {
          this.#claim([key, list.push(item) - 1], at(key, index))
        }
      } else if (isNamed && isMap(section) && (present === undefined || isMap(present))) {
        const table = present ?? {}
        this.value[key] = table
        if (present === undefined) this.#claim([key], at(key))
        for (const [name, entry] of Object.entries(section)) {
          if (this.#claim([key, name], at(key, name))) table[name] = entry
        }
      } else if (this.#claim([key], at(key))) this.value[key] = section
    }
  }

  #read(yaml: YamlFile, isMain: boolean): Record<string, unknown> | undefined {
    const { errors } = this.#problems
    let written: unknown
    try {
      written = yaml.read(keepsText) ?? (isMain ? undefined : {})
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error
      errors.push(...error.diagnostics)
      return undefined
    }
    if (!isMap(written)) {
      const message = written === undefined ? 'This file is empty.' : 'This file must hold keys and values.'
      errors.push({ ...yaml.locate([]), message, suggestion: '"holdgate init" writes an example.' })
      return undefined
    }
    const own = new Problems()
    const value = interpolate(written, this.#options, own) as Record<string, unknown>
    const located = (found: Diagnostic): Diagnostic => ({ ...found, ...yaml.locate(found.path ?? []) })
    errors.push(...own.errors.map(located))
    return value
  }

  #claim(path: Path, origin: Origin): boolean {
    const first = this.#origins.get(path.join('\n'))
    if (first === undefined) {
      this.#origins.set(path.join('\n'), origin)
      return true
    }
    const { file, line } = first.yaml.locate(first.path, 'key')
    this.#problems.errors.push({
      ...origin.yaml.locate(origin.path, 'key'),
      path,
      message: `${path.join('.')} is already defined at ${file}:${line}.`,
      suggestion: 'Remove or rename one of them.',
    })
    return false
  }
}
