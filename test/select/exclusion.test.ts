import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import type { RelPath } from "../../src/domain/path.ts"
import { termsOf } from "../../src/domain/voice.ts"
import { loadExclusion } from "../../src/source/select/exclusion.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { listed, pick, run } from "./support.ts"

const folder = scratch()
const load = (glob: string) => loadExclusion({ given: folder, folder }, [glob], termsOf())

it.each<[string, string[], string[]]>([
  ["*.log", ["a.log", "x/y/.b.log", "d.log/f", "new\nline.log"], ["a.logs", "A.LOG"]],
  ["dist", ["dist", "a/dist/x"], ["dist2", "mydist/x"]],
  ["dist/", ["dist/x", "a/dist/x"], ["dist2"]],
  ["/dist", ["dist/x"], ["a/dist/x"]],
  ["./dist", ["dist/x"], ["a/dist/x"]],
  [`${folder}/dist`, ["dist/x"], ["a/dist/x"]],
  ["src/*.ts", ["src/a.ts", "src/.a.ts"], ["src/x/a.ts", "x/src/a.ts"]],
  ["src/**/*.ts", ["src/a.ts", "src/x/.y/a.ts", "src/new\nline/a.ts"], ["a.ts"]],
  ["**/gen", ["gen/a", "x/y/gen/a"], ["xgen"]],
  ["*.{js,map}", ["a.js", "x/a.map"], ["a.ts"]],
  ["app/[id]/(shop)", ["app/[id]/(shop)/p"], ["app/i/shop/p"]],
  ["app/[...slug]/(a|b)/*.tsx", ["app/[...slug]/(a|b)/p.tsx"], ["app/s/a/p.tsx"]],
  ["app/\\[id\\]/*", ["app/[id]/p"], ["app/i/p"]],
  ["c++/$x^/*", ["c++/$x^/a"], ["cc/x/a"]],
  ["!keep*", ["!keeps"], ["other"]],
  ["#x?", ["#x1"], ["#x"]],
])("the glob %s matches what it should", async (glob, hits, misses) => {
  const exclusion = await run(load(glob))
  expect([...hits, ...misses].filter((path) => exclusion.ruleFor(path as RelPath, false))).toEqual(hits)
})

it.effect.prop(
  "takes any text as a glob, or refuses it",
  [fc.string({ unit: fc.constantFrom(...'ab/*?{},.[]()!\\|+@"^$-\n'), maxLength: 12 })],
  ([glob]) =>
    load(glob).pipe(
      Effect.map((exclusion) => expect(exclusion.ruleFor("a/b.a" as RelPath, false)?.pattern ?? glob).toBe(glob)),
      Effect.catchTag("InvalidRequestError", () => Effect.void),
      Effect.asVoid,
    ),
  { fastCheck: { seed: 1, numRuns: 1000 } },
)

it.each([
  ["clean", "*.log\n!keep.log\n/docs/\n"],
  ["saved on Windows", "\ufeff*.log\r\n\r\n# a comment\r\n!keep.log\r\n/docs/\r\n"],
])("obeys a .boxsyncignore that is %s, in every mode", async (_, rules) => {
  const files = { ".boxsyncignore": rules, "a.log": "", "keep.log": "", "B.LOG": "", "docs/d": "", "x/docs/d": "" }
  const kept = [".boxsyncignore", "B.LOG", "keep.log", "x/docs/d"]
  const inGit = repo(files)
  for (const options of [{}, { commit: "HEAD" }, { includeIgnored: true }, { alsoPaths: [".", "a.log"] }])
    expect(await listed(inGit, options)).toEqual(kept)
  expect((await pick(inGit)).facts.excluded).toEqual(["a.log", "docs/d"])
  const plain = write(scratch(), files)
  expect(await listed(plain)).toEqual(kept)
  expect((await pick(plain)).facts.excluded).toEqual(["a.log", "docs/"])
})

it("names a .boxsyncignore that is UTF-16", async () => {
  const saved = write(scratch(), { ".boxsyncignore": Buffer.from("\ufeffsecret\n", "utf16le"), secret: "" })
  await expect(pick(saved)).rejects.toThrow("Save it as UTF-8")
})
