// Another tenant, in a process of its own, since the one that floods is too busy to time it. It makes a small call every
// 50 ms, and prints each status and time. Each has a new connection, which must wait among the flood's to be accepted.

import { setTimeout as sleep } from 'node:timers/promises'
import { request } from 'undici'

const [url, headers] = [process.argv[2], JSON.parse(process.argv[3])]

async function call() {
  const start = performance.now()
  const answer = await request(url, { method: 'POST', headers, body: '{"max_tokens":1}', reset: true })
  await answer.body.dump()
  return [answer.statusCode, performance.now() - start]
}

await call()
console.log('ready')
let isOver = false
process.on('SIGTERM', () => {
  isOver = true
})
while (!isOver) {
  console.log(JSON.stringify(await call().catch(() => [0, 0])))
  await sleep(50)
}
