import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, onTestFinished, test } from "vitest"
import { archiveOf } from "../../src/box/runtime/archive.ts"
import { RUNTIME_VERSION } from "../../src/box/runtime/builds.ts"
import { onBehalfOf } from "../../src/domain/caller.ts"
import { scratch, write } from "../support/disk.ts"
import { ARCHIVE, BUILD, lacksRuntime } from "../support/nodeless.ts"
import { listen } from "../support/processes.ts"

const NAME = `@oven/bun-${BUILD?.platform}`

/** A registry that wants a token, and has this file as the runtime's package. */
const startRegistry = async (file: string) => {
  const downloads: string[] = []
  const server = createServer(({ url, headers }, response) => {
    if (headers.authorization !== "Bearer sesame" || url.startsWith("/other/")) return response.writeHead(401).end("{}")
    if (url.endsWith(".tgz")) return downloads.push(url) && fs.createReadStream(file).pipe(response)
    const manifest = { name: NAME, version: RUNTIME_VERSION, dist: { tarball: `http://${headers.host}/runtime.tgz` } }
    response.end(JSON.stringify({ name: NAME, versions: { [RUNTIME_VERSION]: manifest } }))
  })
  onTestFinished(() => server.close().closeAllConnections())
  const host = `//127.0.0.1:${await listen(server)}/`
  return {
    downloads,
    scope: `registry=http:${host}other/\n@oven:registry=http:${host}\n`,
    token: `${host}:_authToken=sesame\n`,
  }
}

/** A caller with this `.npmrc`, whose variables are not this process's. */
const userWith = (npmrc: string, variables = {}) => {
  const home = write(scratch(), { ".npmrc": npmrc })
  const env = { PATH: process.env.PATH, HOME: home, BOXSYNC_HOME: home, ...variables }
  const heard: number[] = []
  const caller = { cwd: home, env, umask: 0o22, voice: "cli" as const, progressMs: undefined, emit: () => {} }
  const getting = Effect.merge(archiveOf(BUILD, (bytes) => heard.push(bytes)))
  return {
    home,
    heard,
    get: () => Effect.runPromise(onBehalfOf(caller)(getting)),
    cached: () => fs.readdirSync(`${home}/cache/runtimes`),
  }
}

const refusal = (runtime: string, words: RegExp) => ({ runtime, message: expect.stringMatching(words) })

describe.skipIf(lacksRuntime())("the runtime's archive", () => {
  test("is fetched once, with the user's registry and token, and with progress", async () => {
    const { scope, token, downloads } = await startRegistry(ARCHIVE)
    const prefix = write(scratch(), { "etc/npmrc": token })
    const { home, get, heard, cached } = userWith(scope, { PREFIX: prefix })
    const file = `${home}/cache/runtimes/${basename(ARCHIVE)}`
    expect(await Promise.all([get(), get()])).toEqual([file, file])
    expect(Math.max(...heard)).toBeGreaterThan(BUILD.archiveBytes / 100)
    expect([await get(), downloads.length, cached()]).toEqual([file, 1, [basename(ARCHIVE)]])
  })

  test("is refused if the registry gives another, and a damaged one in the cache is not used", async () => {
    const manifest = JSON.stringify({ name: NAME, version: RUNTIME_VERSION })
    const cwd = write(scratch(), { "package/package.json": manifest })
    execFileSync("tar", ["czf", "other.tgz", "package"], { cwd })
    const { scope, token } = await startRegistry(`${cwd}/other.tgz`)
    const { home, get, cached } = userWith(scope + token)
    const damaged = Buffer.alloc(BUILD.archiveBytes)
    write(home, { [`cache/runtimes/${basename(ARCHIVE)}`]: damaged })
    expect(await get()).toMatchObject(refusal("hash", /your npm registry gave.*hash.*BOXSYNC_RUNTIME/))
    expect(cached()).toEqual([basename(ARCHIVE)])
  })

  test("comes with npm's reason, and the way round it, when it cannot be fetched", async () => {
    const { get, cached } = userWith((await startRegistry(ARCHIVE)).scope)
    expect(await get()).toMatchObject(
      refusal("fetch", /could not be fetched.*E401.*Run npm pack @oven.*BOXSYNC_RUNTIME/s),
    )
    expect(cached()).toEqual([])
  })

  test("can be named, and is then held to the same hash", async () => {
    const get = (BOXSYNC_RUNTIME: string, files = {}) => {
      const user = userWith("offline=true", { BOXSYNC_RUNTIME })
      write(user.home, files)
      return user.get()
    }
    expect(await get(ARCHIVE)).toBe(ARCHIVE)
    const flipped = fs.readFileSync(ARCHIVE)
    flipped[1000] ^= 1
    expect(await get("my.tgz", { "my.tgz": flipped })).toMatchObject(refusal("hash", /my\.tgz, whose hash is not/))
    expect(await get("missing.tgz")).toMatchObject(refusal("fetch", /ENOENT.*missing\.tgz.*npm pack/))
  })
})
