import { resolve } from 'node:path'
import type { PolicyFile } from '../model/bundle-source.ts'
import { ConfigError, type Diagnostic } from '../model/diagnostic.ts'
import { isMap } from '../model/json.ts'
import { Checker } from './checks/checker.ts'
import { checkChosenFields } from './checks/chosen-fields.ts'
import { checkIdentity } from './checks/identity.ts'
import { checkLlms } from './checks/llm.ts'
import { checkPeople } from './checks/people.ts'
import { checkRedaction } from './checks/redaction.ts'
import { checkRefreshes } from './checks/refresh.ts'
import { checkServices } from './checks/services.ts'
import { checkState } from './checks/state.ts'
import { checkTools } from './checks/tools.ts'
import type { Address, Config, RedisStoreConfig } from './config.ts'
import type { EnvironmentOptions } from './environment.ts'
import { Files, type OnRead } from './files.ts'
import { readOutboundProxy } from './outbound-proxy.ts'
import { Problems } from './problems.ts'
import { describeIssues } from './schema/issues.ts'
import { configSchema, type Written } from './schema/root.ts'
import { NAMED_SECTIONS, Sources } from './sources.ts'
import { toBundle } from './to-bundle.ts'
import { toSettings } from './to-settings.ts'

export interface LoadOptions extends EnvironmentOptions {
  /** Told of each file and folder before it is read, also when the load then fails. */
  readonly onRead?: OnRead | undefined
  readonly onWarning?: ((warning: Diagnostic) => void) | undefined
}

/** Throws ConfigError with every mistake. The policies are read, and left to `compileBundle` to check. */
export function loadConfig(file: string, options: LoadOptions = {}): Config {
  const problems = new Problems()
  const files = new Files(resolve(file), problems, options.onRead)
  const sources = new Sources(resolve(file), files, options, problems)
  const locate = (diagnostic: Diagnostic): Diagnostic => sources.locate(diagnostic)
  const fail = (): never => {
    throw new ConfigError(problems.errors.map(locate).sort(byPlace))
  }
  if (!sources.isComplete) fail()

  const written = parseWhatIsValid(sources, problems)
  const checker = new Checker(written, sources.value, problems)
  for (const check of [
    checkServices,
    checkIdentity,
    checkPeople,
    checkState,
    checkChosenFields,
    checkTools,
    checkRefreshes,
    checkLlms,
    checkRedaction,
  ])
    check(checker)
  const policies = readPolicies(written, sources, files)
  const tls = options.withoutSecrets ? undefined : readTls(written, sources, files)
  const outboundProxy = readOutboundProxy(written.outbound_proxy, options.env ?? process.env, problems)
  if (options.onWarning) for (const warning of problems.warnings) options.onWarning(locate(warning))
  if (problems.errors.length > 0) fail()

  return {
    ...toSettings(written, sources, tls, outboundProxy),
    bundle: toBundle(written, policies),
    file: resolve(file),
    files: files.touched,
    locate,
  }
}

/** Reads `admin_listen` alone, so that operators can act while the rest is being edited. */
export function loadAdminAddress(file: string): Address {
  const problems = new Problems()
  const sources = new Sources(resolve(file), new Files(resolve(file), problems), {}, problems)
  const { admin_listen } = parseWhatIsValid(sources, problems)
  const isUnknown = !sources.isComplete && sources.value.admin_listen === undefined
  const errors = problems.errors.filter(
    ({ path }) => path?.[0] === 'admin_listen' || (isUnknown && !path?.[1]),
  )
  if (errors.length > 0) throw new ConfigError(errors.map((error) => sources.locate(error)))
  return admin_listen
}

const LEDGER_SECTIONS: readonly unknown[] = ['store', 'namespace', 'retention']

/** An auditor needs the store's secrets, and seldom has those of agents and upstreams. */
export function loadForLedger(file: string): Config {
  try {
    return loadConfig(file)
  } catch (error) {
    const isElsewhere =
      error instanceof ConfigError &&
      !error.diagnostics.some(({ path }) => LEDGER_SECTIONS.includes(path?.[0]))
    const config = isElsewhere ? loadConfig(file, { withoutSecrets: true }) : undefined
    // Loading without secrets reads no certificates.
    if (config === undefined || (config.store.kind === 'redis' && config.store.url?.startsWith('rediss:')))
      throw error
    return config
  }
}

/** Reports malformed entries and leaves them out, so that the rest can still be checked. */
function parseWhatIsValid(sources: Sources, problems: Problems): Written {
  const parsed = configSchema.safeParse({ ...sources.value }, { reportInput: true })
  if (parsed.success) return parsed.data

  const alreadyTold = new Set(problems.errors.map(({ path }) => path?.join()))
  const valid = structuredClone(sources.value)
  for (const { part, ...issue } of describeIssues(parsed.error.issues)) {
    if (!alreadyTold.has(issue.path.join())) problems.errors.push(sources.locate(issue, part))
    const [key = '', name] = issue.path
    const section = valid[key]
    if (NAMED_SECTIONS.includes(String(key)) && isMap(section) && name !== undefined) delete section[name]
    else delete valid[key]
  }
  return configSchema.parse(valid)
}

function readPolicies(written: Written, sources: Sources, files: Files): PolicyFile[] {
  return written.policies.flatMap((place, index) => {
    const path = ['policies', index]
    const found = files.find(sources.resolve(path, place), /\.cedar$/i, path)
    return found.map((file) => ({ file: files.nameOf(file), text: files.read(file, path) ?? '' }))
  })
}

function readTls({ store }: Written, sources: Sources, files: Files): RedisStoreConfig['tls'] {
  if ('folder' in store || store.tls === undefined) return undefined
  const { servername, ...pemFiles } = store.tls
  const texts = Object.entries(pemFiles).map(([key, name]) => {
    const path = ['store', 'tls', key]
    return [key, name && files.read(sources.resolve(path, name), path)]
  })
  return { ...Object.fromEntries(texts), ...(servername && { servername }) }
}

function byPlace(a: Diagnostic, b: Diagnostic): number {
  return (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0)
}
