// Reads an OpenAPI description, and holds real exchanges to it.

import { join } from 'node:path'
import { dereference } from '@readme/openapi-parser'
import { Ajv2020 } from 'ajv/dist/2020.js'
import addFormats from 'ajv-formats'
import { expect } from 'vitest'
import { root } from '../support/build.ts'
import type { Client } from '../support/client.ts'

const METHODS = ['get', 'post', 'put', 'patch', 'delete']

const ajv = addFormats(new Ajv2020({ allErrors: true, allowUnionTypes: true, strictTypes: false }))

export const fileOf = (port: string) => join(root, 'docs/openapi', `${port}.yaml`)

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]))

/** The description allows new members. This copy does not, so a member that it lacks is noticed. */
function closed({ allOf = [], ...own }) {
  const base = allOf[0] && closed(allOf[0])
  const required = [...(base?.required ?? []), ...(own.required ?? [])]
  const schema = base
    ? { ...base, ...own, required, properties: { ...base.properties, ...own.properties } }
    : own
  const { properties, items, oneOf, additionalProperties } = schema
  return {
    ...schema,
    ...(properties && { properties: mapValues(properties, closed), additionalProperties: false }),
    ...(additionalProperties && { additionalProperties: closed(additionalProperties) }),
    ...(items && { items: closed(items) }),
    ...(oneOf && { oneOf: oneOf.map(closed) }),
  }
}

function expectFit(what: string, schema, value: unknown) {
  const fits = ajv.validate(closed(schema), value)
  expect(fits ? [] : ajv.errors, `${what}: ${JSON.stringify(value)}`).toEqual([])
}

export async function readDescription(port: string) {
  const document = await dereference(fileOf(port))
  const operations = Object.entries(document.paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => ({
      ...item[method],
      name: `${method.toUpperCase()} ${path}`,
      pattern: new RegExp(
        `^${method.toUpperCase()} ${path.replace('{path}', '.+').replace(/\{\w+\}/g, '[^/]+')}$`,
      ),
    })),
  )
  const succeeded = new Set<string>()

  /** `request` is such as `GET /v1/calls?state=pending`. Checks it and its answer, and returns the answer. */
  async function check(sender: Client, request: string, status: number, body?: unknown, headers = {}) {
    const [method, target] = request.split(' ')
    const [path, query] = target.split('?')
    const operation = operations.find(({ pattern }) => pattern.test(`${method} ${path}`))
    expect(operation, `${request} is described`).toBeDefined()
    const answer = await sender.send(method, target, body, headers)
    expect(answer.status, `${request}: ${answer.text}`).toBe(status)

    if (status < 300) {
      succeeded.add(operation.name)
      const declared = (operation.parameters ?? []).map(({ name }) => name)
      expect(declared, request).toEqual(expect.arrayContaining([...new URLSearchParams(query).keys()]))
      const sent = operation.requestBody?.content['application/json'].schema
      if (sent) expectFit(`the body of ${request}`, sent, body ?? {})
    }
    const response = operation.responses[status] ?? operation.responses.default
    for (const [name, { required, schema }] of Object.entries(response.headers ?? {})) {
      const value = answer.headers[name.toLowerCase()]
      if (required || value !== undefined) expectFit(`${name} of ${request}`, schema, value)
    }
    if (answer.text === '') return answer
    const type = answer.headers['content-type'].split(';')[0]
    const media = response.content?.[type] ?? response.content?.['*/*']
    expect(media, `${request} may answer ${status} with ${type}`).toBeDefined()
    if (media.schema) expectFit(request, media.schema, answer.body)
    return answer
  }

  const names = operations.map(({ name }) => name)
  return { document, operations, names, check, untried: () => names.filter((name) => !succeeded.has(name)) }
}
