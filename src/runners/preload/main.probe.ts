// Every Node process of an observed command loads this. It only waits for a runner to show, and then loads its probe.
import { AsyncResource } from "node:async_hooks"
import type Module from "node:module"
import { dirname } from "node:path"
import { readSettings } from "../emit.ts"
import { INSIDE_TEST_VARIABLE } from "../settings.ts"
import { afterFirstSet } from "./hooks.ts"
import { type Invitation, keepAttached, ownInvitation } from "./variables.ts"

/** What `<runner>/main.cjs` exports. */
export interface Probe {
  /** `found` is the part of the runner by which it showed. */
  readonly watch: (found: never) => void
  /** Called at the start of each worker that it has invited. Says whether the process is one. */
  readonly accept?: (invitation: Invitation) => boolean
}

const folder = dirname(__dirname)

/** Asking `node:worker_threads` would take longer than all else here. */
const isMainThread = !("disabled" in process.abort)

/** Runners in CommonJS show by a module, whichever program loads it. */
const MODULES =
  /\/@?(jest)(?:\/core|-cli)\/build\/(?:index|TestScheduler|test_scheduler)\.js$|\/(mocha)\/lib\/mocha\.c?js$/

/** The loading of an ES module cannot be seen without slowing all of them, so these show by their programs. */
const PROGRAMS = /\/(?:(vitest)(?:\.mjs|\/dist\/cli\.js)?|(ava)(?:\/entrypoints\/cli\.m?js)?)$/

const withProbe = <Result>(name: string, use: (probe: Probe) => Result): Result | undefined => {
  try {
    return isMainThread ? use(require(`${folder}/${name}/main.cjs`)) : undefined
  } catch {
    // The runner goes unobserved, which the result says.
    return undefined
  }
}

const show = (name: string, found: unknown): void => withProbe(name, (probe) => probe.watch(found as never))

const runnerIn = (pattern: RegExp, path: unknown): string | undefined =>
  pattern.exec(String(path))?.slice(1).find(Boolean)

const awaitModules = (): void => {
  afterFirstSet<Module>(Object.getPrototypeOf(module), "loaded", (loading) => {
    const name = runnerIn(MODULES, loading.id)
    if (name === undefined) return
    Object.defineProperty(loading, "loaded", {
      get: () => false,
      set: (value: boolean) => {
        Object.defineProperty(loading, "loaded", { value, writable: true })
        show(name, loading.exports)
      },
    })
  })
}

/** The tests of `node:test` are async resources, and no other has this property. */
const awaitNodeTests = (): void => {
  const stop = afterFirstSet(AsyncResource.prototype, "runOnlySubtests", (test) => {
    stop()
    show("node", test)
  })
}

const awaitRunners = (): void => {
  awaitModules()
  awaitNodeTests()
}

try {
  const invitation = ownInvitation()
  if (process.env[INSIDE_TEST_VARIABLE] === undefined) {
    const settings = readSettings(folder)
    keepAttached(settings)
    if (settings.cover) require(`${folder}/cover/node.cjs`)
    if (settings.reach) require(`${folder}/reach/node.cjs`)
    awaitRunners()
    const name = runnerIn(PROGRAMS, process.argv[1])
    if (name !== undefined) show(name, process.argv[1])
  } else if (invitation && withProbe(invitation.probe, (probe) => probe.accept?.(invitation))) awaitRunners()
} catch {
  // A process that may not read the settings still runs.
}
