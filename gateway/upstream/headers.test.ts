import { expect, it } from 'vitest'
import { compileHeaders } from './headers.ts'

const alice = {
  id: 'alice',
  tenant: 'acme',
  trust: 0,
  groups: ['a,b', 'c'],
  attributes: { team: 'research' },
}
const compile = (headers, forwardHeaders = []) => compileHeaders({ name: 'bank', headers, forwardHeaders })

it('fills templates from the principal, and leaves other braces alone', () => {
  const { build } = compile({
    'x-who': '{principal.tenant}/{principal.id}:{principal.team}:{principal.trust}',
    'x-groups': '{principal.groups}',
    'x-json': '{"a":1}\n',
  })
  expect(build(alice)).toEqual({
    'x-who': 'acme/alice:research:0',
    'x-groups': 'a%2Cb,c',
    'x-json': '{"a":1}',
  })
})

it.each([
  ['ann@example.com', 'ann@example.com'],
  ['a\r\nx-admin: 1', 'a%0D%0Ax-admin: 1'],
  ['Zoë 😀', 'Zo%C3%AB %F0%9F%98%80'],
  ['Zo%C3%AB', 'Zo%25C3%25AB'],
  [' ann ', '%20ann%20'],
  ['{principal.tenant}', '{principal.tenant}'],
])('sends the user %j as %s', (user, sent) => {
  expect(compile({ 'x-user': '{principal.user}' }).build({ ...alice, user })).toEqual({ 'x-user': sent })
})

it.each([undefined, '', '\ud800'])('refuses a principal whose user is %j', (user) => {
  expect(compile({ 'x-user': '{principal.user}' }).build({ ...alice, user })).toMatchObject({
    code: 'denied',
    message: expect.stringContaining('principal.user'),
  })
})

it('chooses a credential by tenant, and gives nobody else one without a default', () => {
  const choice = { by: 'principal.tenant', values: { acme: 'Bearer secret-1' } }
  const { build } = compile({ authorization: choice })
  expect(build(alice)).toEqual({ authorization: 'Bearer secret-1' })
  for (const tenant of ['other', 'constructor', 'ACME']) {
    expect(build({ ...alice, tenant })).toMatchObject({
      code: 'denied',
      message: expect.not.stringContaining('secret'),
    })
  }
  const withDefault = compile({ authorization: { ...choice, default: 'Guest {principal.id}' } })
  expect(withDefault.build({ ...alice, tenant: 'other' })).toEqual({ authorization: 'Guest alice' })
})

it('forwards only listed headers, and never over a configured one or a credential', () => {
  const listed = [
    'x-version',
    'x-account',
    'authorization',
    'x-api-key',
    'cookie',
    'host',
    'x-http-method-override',
  ]
  const { build, forwardHeaders } = compile({ 'x-account': 'ours' }, listed)
  const callers = Object.fromEntries([...listed, 'x-unlisted'].map((name) => [name, 'theirs']))
  expect(forwardHeaders).toEqual(['x-version'])
  expect(build(alice, callers)).toEqual({ 'x-account': 'ours', 'x-version': 'theirs' })
  expect(build(alice, { 'x-version': 'a\nb' })).toMatchObject({ code: 'invalid_arguments' })
})

it('rejects a configured header that cannot be sent, without showing it', () => {
  expect(() => compile({ authorization: 'sec\nret' })).toThrow(
    /^The header "authorization" of upstream "bank" has a character that HTTP cannot carry\.$/,
  )
  expect(() => compile({ 'idempotency-key': 'same' })).toThrow('set by the gateway')
})
