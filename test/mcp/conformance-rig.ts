// A gateway in front of the tools that the MCP conformance suite expects.

import { request as forward } from 'node:http'
import { keyOf, startTestGateway } from '../support/gateway.ts'
import { listen, said, startFakeServer } from './fake-server.ts'

const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' }
const resource = {
  type: 'resource',
  resource: { uri: 'test://a', mimeType: 'text/plain', text: 'A resource.' },
}

const FIXTURES = {
  test_simple_text: () => said('This is a simple text response for testing.'),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }] }),
  test_embedded_resource: () => ({ content: [resource] }),
  test_multiple_content_types: () => ({ content: [...said('Three kinds:').content, image, resource] }),
  test_error_handling: () => ({ ...said('This tool always fails.'), isError: true }),
  async test_tool_with_progress({ progress }) {
    for (const step of [0, 50, 100]) progress({ progress: step, total: 100 })
    return said('Done.')
  },
}

const SCHEMA_2020 = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: {
    address: { type: 'object', properties: { street: { type: 'string' }, city: { type: 'string' } } },
  },
  properties: { name: { type: 'string' }, address: { $ref: '#/$defs/address' } },
  additionalProperties: false,
}

/** The suite cannot send a key, so the URL is that of a relay which adds one and changes nothing else. */
export async function startConformanceTarget() {
  const server = await startFakeServer({ onCall: (call) => FIXTURES[call.name](call) })
  const tools = Object.fromEntries(Object.keys(FIXTURES).map((name) => [name, { upstream: 'fixtures' }]))
  tools.json_schema_2020_12_tool = { upstream: 'fixtures', input: SCHEMA_2020 }
  const gateway = await startTestGateway({
    config: { upstreams: { fixtures: { mcp: { url: server.url } } }, tools, agents: { alice: {} } },
  })
  const relay = await listen((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${keyOf('alice')}` }
    const onward = forward(gateway.url + request.url, { method: request.method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers))
    })
    request.pipe(onward.on('error', () => response.destroy()))
  })
  return relay.url
}
