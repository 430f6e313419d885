// Tells what each test file loads and reads, in this process or thread and in the workers that it starts.
import { ChildProcess } from "node:child_process"
import fs from "node:fs"
import Module from "node:module"
import { Server, Socket } from "node:net"
import { dirname } from "node:path"
import { fileURLToPath } from "node:url"
import vm from "node:vm"
import { isMainThread, workerData } from "node:worker_threads"
import { eventWriter, readSettings } from "../emit.ts"
import { INSIDE_TEST_VARIABLE } from "../settings.ts"
import { ANYTHING, EVERY_TEST } from "./reading.ts"

const folder = dirname(__dirname)
const { tree } = readSettings(folder)
const write = eventWriter(folder)
const { env } = process
const flag = `--require=${__filename}`
const realPath = fs.realpathSync.native
const isStartedByRunner = env[INSIDE_TEST_VARIABLE] !== undefined

/** Lines of a stack that only pass on a read for their caller. */
const PASSES_READS_ON = /node:|graceful-fs|\/reach\/node\.cjs/
const IN_RUNNER = /\/node_modules\/(?:@?vitest|vite|@?jest)\b/
const NEVER_INLINED = /\.(?:[cm]?[jt]sx?|json|map)$/
/** Jest's workers keep what Node itself or the type checker has read from one test file to the next. */
const KEPT_BY_JEST = /node:internal\/modules\/|\/typescript\/lib\//

const inTree = (place: unknown): string | undefined => {
  try {
    const given = String(place)
    const path = realPath(given.startsWith("file:") ? fileURLToPath(given) : given)
    const isOwn = path.startsWith(`${tree}/`) && !path.includes("/node_modules", tree.length)
    return isOwn ? path.slice(tree.length + 1) : undefined
  } catch {
    return undefined
  }
}

const callers = (): string => {
  const { stackTraceLimit, prepareStackTrace } = Error
  Object.assign(Error, { stackTraceLimit: 30, prepareStackTrace: (_: Error, sites: unknown[]) => sites.join("\n") })
  const stack = String(new Error().stack)
  Object.assign(Error, { stackTraceLimit, prepareStackTrace })
  return stack
}

let testFile: string | undefined
let isJest = false
let met = new Set<string>()
/** What was read outside any test file. It counts once this process turns out to be a runner, or its worker. */
const held: Array<string> = []

const flush = (): void => {
  if (testFile !== undefined || (!isStartedByRunner && env[INSIDE_TEST_VARIABLE] !== undefined))
    write(...held.splice(0).map((reads) => ({ reader: EVERY_TEST, reads })))
}

const tell = (reads: string, reader: string | undefined): void => {
  if (reader === undefined) held.push(reads)
  else write({ reader, reads })
  flush()
}

const enter = (file: unknown): void => {
  testFile = inTree(file)
  met = new Set()
  // What a test starts need not be followed, since it counts as having read anything.
  env.NODE_OPTIONS = env.NODE_OPTIONS?.replace(flag, "").trim() ?? ""
  if (env.NODE_OPTIONS === "") delete env.NODE_OPTIONS
}

let vitestFile: string | undefined
const followVitest = (): void => {
  const file: string | undefined = Reflect.get(globalThis, "__vitest_worker__")?.filepath
  if (file === undefined || file === vitestFile) return
  enter(file)
  // Without isolation it finds modules loaded already.
  if (vitestFile !== undefined) tell(ANYTHING, testFile)
  vitestFile = file
}

const isNews = (place: unknown): boolean => met.size < met.add(String(place)).size

/**
 * A runner reads modules on behalf of tests, whose own loading of them is seen. But Vite also reads files to put them
 * into other modules, as for a style sheet's `@import`, and no test is seen to load those.
 */
const isReadToLoad = (path: string, stack: string): boolean => {
  const reader = stack.split("\n").find((line) => !PASSES_READS_ON.test(line)) ?? ""
  if (!IN_RUNNER.test(reader) || stack.includes("node:internal/modules/")) return false
  return !reader.includes("/node_modules/vite/") || reader.startsWith("loadAndTransform ") || NEVER_INLINED.test(path)
}

const noteRead = (place: unknown): void => {
  const path = typeof place !== "number" && isNews(place) ? inTree(place) : undefined
  if (path === undefined) return
  const stack = callers()
  // The first thing that Jest does for a test file is to read it.
  if (/^(?:.*(?:node:|\/reach\/node\.cjs).*\n)*runTestInternal /.test(stack)) {
    enter(place)
    isJest = true
  }
  if (testFile !== undefined) tell(path, isJest && KEPT_BY_JEST.test(stack) ? undefined : testFile)
  else if (isReadToLoad(path, stack)) met.delete(String(place))
  else tell(path, undefined)
}

const noteScript = (options: unknown): void => {
  const { filename = options } = Object(options)
  const path = inTree(String(filename).replace(/\?.*/, ""))
  if (path !== undefined) tell(path, testFile)
}

/** A runner starts its own workers and compilers, so outside a test file only the project's code counts. */
const noteUnseen = (): void => {
  const isProjects = (line: string): boolean => line.includes(`${tree}/`) && !line.includes("/node_modules/")
  if (testFile !== undefined || callers().split("\n").some(isProjects)) tell(ANYTHING, testFile)
}

let isNoting = false

/** No trouble here may reach the tests. */
const before = <Self>(target: object, names: string, note: (this: Self, ...args: Array<unknown>) => void): void => {
  for (const name of names.split(" ")) {
    const usual = Reflect.get(target, name)
    if (typeof usual !== "function") continue
    Reflect.set(target, name, function (this: Self, ...args: Array<unknown>) {
      if (isNoting) return usual.apply(this, args)
      isNoting = true
      try {
        followVitest()
        note.apply(this, args)
      } catch {
        tell(ANYTHING, testFile)
      }
      isNoting = false
      return usual.apply(this, args)
    })
  }
}

/** A server of the same thread runs code that is seen. */
const watchConnections = (): void => {
  const ownPorts = new Set<number | undefined>()
  before<Server>(Server.prototype, "listen", function () {
    this.prependOnceListener("listening", () => ownPorts.add(Object(this.address()).port ?? -1))
  })
  before<Socket>(Socket.prototype, "connect", function () {
    this.once("connect", () => ownPorts.has(this.remotePort) || noteUnseen())
  })
}

/** Nearly every way to read a file ends in the bindings, also those of Node's own loaders. */
const watchBindings = (): void => {
  const { binding, noDeprecation } = process as unknown as { binding(name: string): object; noDeprecation?: boolean }
  Reflect.set(process, "noDeprecation", true)
  const [files, programs] = [binding("fs"), binding("spawn_sync")]
  Reflect.set(process, "noDeprecation", noDeprecation)
  before(files, "open openFileHandle readFileUtf8 copyFile link", noteRead)
  before(fs, "openAsBlob", noteRead)
  before(process, "loadEnvFile", (place = ".env") => noteRead(place))
  before(files, "stat lstat", (place) => testFile !== undefined && noteRead(place))
  before(files, "cpSyncCheckPaths", noteUnseen)
  before(programs, "spawn", noteUnseen)
}

try {
  watchBindings()
  const { NODE_OPTIONS: options = "" } = env
  // Before the project's own preloads, which may load its code.
  if (!options.includes(flag)) env.NODE_OPTIONS = `${flag} ${options}`.trim()
  const isAvasThread = workerData?.options?.projectDir !== undefined
  if (isAvasThread) enter(workerData.options.file)
  else if (isMainThread && env.NODE_TEST_CONTEXT !== undefined) enter(process.argv[1])
  if (/--(?:experimental-)?loader\b/.test(`${options} ${process.execArgv}`)) tell(ANYTHING, testFile)
  before(ChildProcess.prototype, "spawn", noteUnseen)
  before(Module, "register", noteUnseen)
  before(vm, "runInThisContext", (_code, options) => noteScript(options))
  Module.syncBuiltinESMExports()
  watchConnections()
  process.on("worker", noteUnseen)
  process.on("exit", flush)
} catch {
  // A test file that is not seen to load itself is always run.
}
