import { expect, it } from 'vitest'
import { bundle } from '../../test/policy/bundle.ts'
import { canonicalJson } from '../arguments/json.ts'
import { digest } from '../model/digest.ts'
import { hashOf } from './generation.ts'

it('hashes a bundle in parts as it does at once', () => {
  const agents = { b: { attributes: {} }, 10: { user: undefined }, 9: {}, 'é"': {}, gone: undefined }
  const source = { ...bundle('permit (principal, action, resource);'), agents }

  expect(hashOf(source)).toBe(digest(canonicalJson(source)))
})
