// An MCP server over stdio, on the official SDK. It appends each execution to the file that CALLS names.

import { appendFileSync } from 'node:fs'
import { Server } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'

const said = (text) => ({ content: [{ type: 'text', text }] })
const tools = {
  pid: () => said(String(process.pid)),
  env: () => said(JSON.stringify(process.env)),
  crash: () => process.exit(7),
  huge: () => said('x'.repeat(200_000)),
  async count({ to }, { mcpReq }) {
    for (let progress = 1; progress <= to; progress++) {
      const params = { progressToken: mcpReq._meta.progressToken, progress, total: to }
      await mcpReq.notify({ method: 'notifications/progress', params })
    }
    return said(`counted to ${to}`)
  },
}

console.log('A banner on stdout, as careless servers print.')
serveStdio(
  () => {
    const server = new Server({ name: 'child', version: '1' }, { capabilities: { tools: {} } })
    server.setRequestHandler('tools/list', () => ({
      tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })),
    }))
    server.setRequestHandler('tools/call', ({ params }, context) => {
      appendFileSync(process.env.CALLS, `${params.name}\n`)
      return tools[params.name](params.arguments, context)
    })
    return server
  },
  { legacy: process.argv[2] === 'modern' ? 'reject' : 'serve' },
)
