import { readFileSync, statSync } from 'node:fs'

const MAX_FILE_BYTES = 32 * 1024 * 1024

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'it does not exist',
  ENOTDIR: 'it does not exist',
  EEXIST: 'a file has that name',
  EACCES: 'permission is denied',
  ELOOP: 'its links go round in a circle',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not valid text; save it as UTF-8',
}

/** Why a file could not be read, to follow "Cannot read FILE: ". */
export function causeOf(error: unknown): string {
  const { code = '', message } = error as NodeJS.ErrnoException
  return CAUSES[code] ?? message
}

/** A file in UTF-8 or UTF-16, without its BOM and with LF line ends. */
export function readTextFile(file: string): string {
  const stats = statSync(file)
  if (stats.isDirectory()) throw new Error('it is a folder')
  if (stats.size > MAX_FILE_BYTES) throw new Error('it is larger than 32 MiB')
  const bytes = readFileSync(file)
  return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n')
}

/** Without a BOM, UTF-16 shows in the zero half of the first character. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be'
  return 'utf-8'
}
