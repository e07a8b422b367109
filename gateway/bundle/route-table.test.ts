import { describe, expect, it } from 'vitest'
import { RouteTable } from './route-table.ts'

function tableOf(routes) {
  return new RouteTable(
    Object.entries(routes).map(([name, route]) => {
      const [method, path] = route.split(' ')
      return { name, upstream: 'api', route: { method, path } }
    }),
  )
}

function found(table, request) {
  const [method, path] = request.split(' ')
  const match = table.match(method, `api${path}`.split('/'))
  return match && [match.tools.map((tool) => tool.name).join('+'), ...match.values]
}

describe('RouteTable', () => {
  const routes = {
    any: 'GET /users/{id}',
    asJson: 'GET /users/{id}.json',
    me: 'GET /users/me',
    remove: 'DELETE /users/{id}',
    posts: 'GET /users/{id}/posts',
    compare: 'GET /compare/{base}...{head}',
    cancel: 'POST /jobs/{id}:cancel',
    root: 'GET /',
    slash: 'GET /teams/',
    accent: 'GET /caf%C3%A9',
    search: 'GET /search?v=2',
  }

  it.each([
    ['GET /users/7', ['any', '7']],
    ['GET /users/me', ['me']],
    ['GET /users/7.json', ['asJson', '7']],
    ['GET /users/.json', ['any', '.json']],
    ['DELETE /users/me', ['remove', 'me']],
    ['GET /users/me/posts', ['posts', 'me']],
    ['GET /compare/v1.0...v2.0', ['compare', 'v1.0', 'v2.0']],
    ['POST /jobs/a:b:cancel', ['cancel', 'a:b']],
    ['GET /', ['root']],
    ['GET /teams/', ['slash']],
    ['GET /café', ['accent']],
    ['GET /search', ['search']],
    ['GET /teams', undefined],
    ['GET /users/', undefined],
    ['GET /users//posts', undefined],
    ['GET /Users/7', undefined],
    ['GET /compare/...v2', undefined],
    ['POST /jobs/:cancel', undefined],
    ['GET /constructor', undefined],
  ])('matches %s whatever the order of the tools', (request, expected) => {
    const reversed = Object.fromEntries(Object.entries(routes).reverse())
    expect(found(tableOf(routes), request)).toEqual(expected)
    expect(found(tableOf(reversed), request)).toEqual(expected)
  })

  it('keeps upstreams apart', () => {
    expect(tableOf(routes).match('GET', ['other', 'users', '7'])).toBeUndefined()
  })

  it('gives every tool of a shared route', () => {
    expect(found(tableOf({ a: 'GET /x/{id}', b: 'GET /x/{name}' }), 'GET /x/1')).toEqual(['a+b', '1'])
  })

  it('lists the methods of a path', () => {
    expect(tableOf(routes).methodsAt(['api', 'users', 'me'])).toEqual(['GET', 'DELETE'])
  })
})
