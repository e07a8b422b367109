// Found, or installed, when a suite first needs them.

import { ensureProgram } from '../../scripts/ensure-program.mjs'

export { ensureChromium } from '../../scripts/ensure-chromium.mjs'
export { ensureRedis } from '../../scripts/ensure-redis.mjs'

export const ensureWrk = (): string =>
  ensureProgram({ name: 'wrk', env: 'HOLDGATE_WRK', apt: 'wrk', brew: 'wrk' })
export const ensureK6 = (): string =>
  ensureProgram({ name: 'k6', env: 'HOLDGATE_K6', brew: 'k6', conda: 'k6' })
