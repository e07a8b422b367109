import { type ChildProcess, spawn } from 'node:child_process'
import { basename } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const KEPT_OUTPUT = 100_000
const START_MS = 120_000
const STOP_MS = 30_000

const running = new Set<ChildProcess>()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
})

// The user's own settings must not redirect a measured program, or make it export telemetry.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(OTEL_|HOLDGATE_|K6_|HTTPS?_PROXY$)/i.test(name)),
)

/** A program that ends with the benchmark at the latest. */
export class Child {
  /** The exit code, or null if it was killed or could not start. */
  readonly ended: Promise<number | null>
  /** The end of what it has written, on both streams. */
  output = ''
  readonly #process: ChildProcess
  readonly #name: string

  constructor(program: string, args: readonly string[], env: Record<string, string> = {}) {
    this.#name = basename(program)
    this.#process = spawn(program, args, { env: { ...inherited, ...env }, stdio: ['ignore', 'pipe', 'pipe'] })
    running.add(this.#process)
    const keep = (text: unknown): void => {
      this.output = `${this.output}${text}`.slice(-KEPT_OUTPUT)
    }
    this.#process.stdout?.on('data', keep)
    this.#process.stderr?.on('data', keep)
    this.#process.on('error', keep)
    this.ended = new Promise((resolve) => {
      this.#process.on('close', (code) => {
        running.delete(this.#process)
        resolve(code)
      })
    })
  }

  /** Waits until its output matches. */
  async says(pattern: RegExp): Promise<RegExpExecArray> {
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(20)) {
      const match = pattern.exec(this.output)
      if (match !== null) return match
      if (!running.has(this.#process)) break
    }
    throw new Error(`${this.#name} did not start:\n${this.output}`)
  }

  async succeeds(): Promise<string> {
    if ((await this.ended) !== 0) throw new Error(`${this.#name} failed:\n${this.output}`)
    return this.output
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal)
  }

  async stop(): Promise<number | null> {
    this.#process.kill('SIGTERM')
    const lastResort = setTimeout(() => this.#process.kill('SIGKILL'), STOP_MS)
    return this.ended.finally(() => clearTimeout(lastResort))
  }
}
