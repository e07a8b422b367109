import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

export interface TestProxy {
  /** As a Redis URL. */
  url: string
  port: number
  /** While on, requests arrive and their replies vanish. Turning it off cuts the connections that lost one. */
  dropReplies(isOn: boolean): void
  /** Lets the next request that holds `text` through, and cuts its connection in place of the reply. */
  cutAfter(text: string): void
  /** Cuts every connection now. */
  cut(): void
  /** Sends new connections to another loopback port, as a DNS change would. */
  redirect(port: number): void
  stop(): Promise<void>
}

/** Stands between a client and a server on loopback, to lose replies and cut connections. */
export async function startProxy(target: { port: number }): Promise<TestProxy> {
  const sockets = new Set<Socket>()
  const spoiled = new Set<Socket>()
  let targetPort = target.port
  let isDropping = false
  let trigger: string | undefined

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: '127.0.0.1', port: targetPort, noDelay: true })
    let isDoomed = false
    sockets.add(client)
    client.on('data', (chunk) => {
      if (trigger !== undefined && chunk.includes(trigger)) [isDoomed, trigger] = [true, undefined]
      upstream.write(chunk)
    })
    upstream.on('data', (chunk) => {
      if (isDoomed) client.destroy()
      else if (isDropping) spoiled.add(client)
      else client.write(chunk)
    })
    for (const socket of [client, upstream]) {
      socket.on('error', () => {})
      socket.on('close', () => {
        sockets.delete(client)
        client.destroy()
        upstream.destroy()
      })
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  const destroy = (some: Set<Socket>) => {
    for (const socket of some) socket.destroy()
    some.clear()
  }
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    dropReplies(isOn) {
      isDropping = isOn
      if (!isOn) destroy(spoiled)
    },
    cutAfter(text) {
      trigger = text
    },
    cut: () => destroy(sockets),
    redirect(newPort) {
      targetPort = newPort
    },
    async stop() {
      destroy(sockets)
      await new Promise((resolve) => server.close(resolve))
    },
  }
}
