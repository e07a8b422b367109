import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

/** These need the npm registry, git, helm, nginx, k6 or jq, so only `npm run test:install` runs them. */
const INSTALL = [
  'test/package/**/*.test.ts',
  'test/helm/**/*.test.ts',
  'test/docs/{load-testing,operating}.test.ts',
]

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'install' ? INSTALL : ['gateway/**/*.test.ts', 'test/**/*.test.ts'],
    exclude: mode === 'install' ? [] : INSTALL,
    globalSetup: ['test/support/global-setup.ts'],
    // Most tests spend their time waiting on other processes, so even two cores keep several busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // Tests wait on conditions, so these only matter on a busy machine or when something hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
}))
