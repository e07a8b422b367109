// Does the console stay responsive on a large ledger? Each screen is opened on a small and a large one in turn.

import { type Browser, chromium, type Page } from 'playwright-core'
import { figure, ratios, withSpread } from '../report/figures.ts'
import { startBank } from '../rig/bank.ts'
import { sendAll, variedDebit } from '../rig/client.ts'
import { type Gateway, startGateway } from '../rig/gateway.ts'
import { interleave } from '../rig/measure.ts'
import { ensureChromium } from '../rig/programs.ts'
import { OPERATOR_KEY } from '../rig/project.ts'
import { startRedis } from '../rig/redis.ts'
import { Rig } from '../rig/rig.ts'
import type { Session, Suite } from '../suite.ts'
import { APPROVAL_ABOVE } from '../workload.ts'

/** Of the page, for code that runs there. */
declare const document: { querySelector(selector: string): object | null }

interface Size {
  readonly keys: number
  readonly pending: number
}

/** Enough to fill a page of each list, so that both sides draw as much. */
const SMALL: Size = { keys: 1000, pending: 100 }
const LARGE: Size = { keys: 100_000, pending: 10_000 }
const SLOWEST_RATIO = 2

/** A name, a place in the console, and what is on the page once its data has been drawn. */
const SCREENS = [
  ['Meters', 'meters', '.cards .bar'],
  ["A meter's keys", 'meters/customer_spend', '.meter-row'],
  ['Search for a key', 'meters/customer_spend?starts=customer-9', '.meter-row'],
  ['One key, with its chart', 'meters/team_spend?key=["hot"]', '.usage .chart'],
  ['Approvals, with a call open', 'approvals', '.applied'],
  ['Calls', 'calls', '.row-link'],
  ['Calls of one agent', 'calls?agent=agent1', '.row-link'],
] as const

async function loadedGateway(rig: Rig, session: Session, onRedis: boolean, size: Size): Promise<Gateway> {
  const { keys, pending } = size
  const label = `${figure(keys)} keys and ${figure(pending)} pending calls`
  console.error(`Loading ${label}`)
  const placement = {
    label,
    bank: await startBank(rig, 0),
    redis: onRedis ? await startRedis(rig) : undefined,
  }
  const gateway = await startGateway(rig, session, placement, {
    meters: { customer_spend: { per: ['args.customer'], window: 'total', limit: 1_000_000 } },
    limits: { pending_per_agent: pending },
  })
  const booked = await sendAll(gateway, keys, (n) => variedDebit(n, { customer: `customer-${n}` }))
  const waiting = await sendAll(gateway, pending, (n) =>
    variedDebit(n, { customer: `customer-${n}`, amount: APPROVAL_ABOVE + 1 + n }),
  )
  if (booked.some((status) => status !== 201) || waiting.some((status) => status !== 202)) {
    throw new Error(`Not every call was accepted while loading ${label}.`)
  }
  await gateway.redis?.quiet()
  return gateway
}

/** From the start of a fresh page load to the frame that has the data, by the page's own clock. */
async function loadTimeMs(page: Page, url: string, selector: string): Promise<number> {
  await page.goto('about:blank')
  await page.goto(url, { waitUntil: 'commit' })
  const drawn = await page.waitForFunction((it) => document.querySelector(it) && performance.now(), selector)
  return Number(await drawn.jsonValue())
}

async function compare(rig: Rig, session: Session, browser: Browser, store: string): Promise<string[][]> {
  const large = { keys: session.sized(LARGE.keys), pending: session.sized(LARGE.pending) }
  const gateways = [
    await loadedGateway(rig, session, store === 'Redis', SMALL),
    await loadedGateway(rig, session, store === 'Redis', large),
  ]
  const page = await browser.newPage()
  rig.atEnd(() => page.close())
  for (const { adminUrl } of gateways) await loadTimeMs(page, `${adminUrl}/#key=${OPERATOR_KEY}`, '.shell')

  const rows: string[][] = []
  for (const [name, place, selector] of SCREENS) {
    const open = ({ adminUrl }: Gateway): Promise<number> =>
      loadTimeMs(page, `${adminUrl}/#/${place}`, selector)
    for (const gateway of gateways) await open(gateway)
    const [smallMs = [], largeMs = []] = await interleave(gateways, session.rounds, open)
    const slowdown = ratios(largeMs, smallMs)
    session.report.target(`${name}, ${store}: large / small`, slowdown, ['at most', SLOWEST_RATIO])
    rows.push([name, store, withSpread(smallMs), withSpread(largeMs), withSpread(slowdown)])
  }
  return rows
}

export const consoleScale: Suite = async (session) => {
  const browser = await chromium.launch({ executablePath: ensureChromium() })
  const rows: string[][] = []
  try {
    for (const store of ['Redis', 'embedded']) {
      rows.push(...(await Rig.run((rig) => compare(rig, session, browser, store))))
    }
  } finally {
    await browser.close()
  }
  session.report.table(['Screen', 'Ledger', 'Small, ms', 'Large, ms', 'Large / small'], rows)
}
