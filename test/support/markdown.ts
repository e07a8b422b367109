// The manual's pages, read so that tests can run what they show. A page is named from the checkout's root.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { root } from './build.ts'

/** A fence may be indented, as in a list. */
const BLOCK = /^( *)```(\w*)\n(.*?)^\1```$/gms

export const readPage = (page: string) => readFileSync(join(root, page), 'utf8').replaceAll('\r\n', '\n')

export const proseOf = (page: string) => readPage(page).replace(BLOCK, '')

/** The fenced blocks in order, each with the prose since the last one as one line. */
export function blocksOf(page: string) {
  const text = readPage(page)
  let end = 0
  return [...text.matchAll(BLOCK)].map(({ 0: whole, 1: indent, 2: language, 3: code, index }) => {
    const before = text.slice(end, index).replace(/\s+/g, ' ').trim()
    end = index + whole.length
    return { before, language, code: code.replace(new RegExp(`^${indent}`, 'gm'), '') }
  })
}

/** Finds the one block of a page that holds some text. */
export function examplesOf(page: string) {
  const blocks = blocksOf(page)
  return (text: string) => {
    const found = blocks.filter(({ code }) => code.includes(text))
    expect(found, `examples in ${page} with ${text}`).toHaveLength(1)
    return found[0].code
  }
}
