// Does for a rendered container what the kubelet would, with folders for volumes and loopback for the network.

import { existsSync, mkdtempSync, renameSync, symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ensureRedis } from '../../scripts/ensure-redis.mjs'
import { tempFolder, writeFiles } from '../support/after-test.ts'
import { builtCli } from '../support/build.ts'
import { client } from '../support/client.ts'
import { launch, movePorts, run } from '../support/programs.ts'
import type { Release } from './helm.ts'

interface Cluster {
  secrets: Record<string, Record<string, string>>
  configMaps?: Record<string, Record<string, string>>
}

/** Writes a new version in a hidden folder, and swaps one link. */
function project(folder: string, files: Record<string, string>) {
  const version = mkdtempSync(join(folder, '..version-'))
  writeFiles(version, files)
  symlinkSync(basename(version), join(folder, '..data_tmp'))
  renameSync(join(folder, '..data_tmp'), join(folder, '..data'))
  for (const name of Object.keys(files)) {
    if (!existsSync(join(folder, name))) symlinkSync(join('..data', name), join(folder, name))
  }
}

export async function startKubelet({ secrets, configMaps = {} }: Cluster) {
  const ports = await movePorts(8080, 8081, 8082, 9000, 6379)
  const folders = {}
  const folderOf = (volume: string) => (folders[volume] ??= tempFolder())

  function mount(release: Release) {
    for (const { name, projected } of release.pod.spec.volumes.filter((volume) => volume.projected)) {
      const files = projected.sources.flatMap(({ configMap }) =>
        Object.entries(configMaps[configMap.name] ?? release.one('ConfigMap', configMap.name).data),
      )
      project(folderOf(name), Object.fromEntries(files.map(([file, text]) => [file, ports.move(text)])))
    }
  }

  function start(container) {
    const { command, args, envFrom = [], volumeMounts = [] } = container
    const env = Object.assign({}, ...envFrom.map(({ secretRef }) => secrets[secretRef.name]))
    const resolve = (written: string) => {
      const text = ports.move(written.replace(/\$\((\w+)\)/g, (whole, name) => env[name] ?? whole))
      const volume = volumeMounts.find(({ mountPath }) => text.startsWith(mountPath))
      return volume ? text.replace(volume.mountPath, folderOf(volume.name)) : text
    }
    for (const { name, value, valueFrom } of container.env ?? []) {
      const from = valueFrom?.secretKeyRef
      env[name] = from ? secrets[from.name][from.key] : resolve(value)
    }
    const program =
      command?.[0] === 'redis-server'
        ? [ensureRedis(), '--bind', '127.0.0.1']
        : [process.execPath, builtCli()]
    const exec = (action) => run(action.exec.command.map(resolve), { env })

    async function passes(probe: string) {
      const { httpGet } = container[probe]
      const { containerPort } = container.ports.find(({ name }) => name === httpGet.port)
      return (await client(() => ports.url(containerPort), undefined).get(httpGet.path)).status === 200
    }

    const running = launch([...program, ...args.map(resolve)], { env, cwd: tempFolder() })
    const terminate = async () => {
      await exec(container.lifecycle.preStop)
      return running.stop('SIGTERM')
    }
    return { ...running, passes, terminate }
  }

  return { ...ports, mount, start }
}
