import { afterAll } from 'vitest'
import { tempFolder } from './after-test.ts'
import { startRedis } from './redis.ts'

export interface TestStore {
  name: string
  /** The value of `store` in a configuration. */
  open(): Promise<unknown>
}

/** One server for each test file. Every gateway has its own namespace in it. */
let redis: ReturnType<typeof startRedis> | undefined
afterAll(async () => (await redis)?.stop())

export const stores: TestStore[] = [
  { name: 'embedded', open: async () => tempFolder() },
  {
    name: 'redis',
    async open() {
      redis ??= startRedis()
      return (await redis).url
    },
  },
]
