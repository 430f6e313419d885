import { expect, it } from "vitest"
import { CHECKOUT, start } from "../support/cli.ts"
import { scratch, write } from "../support/disk.ts"

const lint = (rows: string[][]) => {
  const files = Object.fromEntries(rows.map(([folder, text], n) => [`src/${folder}/${n}.ts`, text]))
  return start([process.execPath, `${CHECKOUT}scripts/layers.mjs`], { cwd: write(scratch(), files) }).done
}

it("names each file that breaks a rule of the layers", async () => {
  const rows = [
    ["ops/sync", 'import { a } from "../../front/a.ts"'],
    ["git", 'import type {\n  A,\n} from "../box/a.ts"'],
    ["box", 'export * from "../git/a.ts"'],
    ["fs", 'const a = await import("../wire/a.ts")'],
    ["wire", 'import "../fs/a.ts"'],
    ["ops", 'import type { A } from "../wire/a.ts"'],
    ["ops", 'import { open } from "node:fs/promises"'],
    ["ops", 'import { spawn } from "node:child_process"'],
    ["ops", "const folder = process.cwd()"],
    ["source", "const home = process.env.HOME"],
    ["results", 'import { a } from "../fs/a.ts"'],
    ["domain", 'import * as fs from "node:fs"'],
    ["agent", 'import * as Effect from "effect/Effect"'],
    ["front", 'import { Effect } from "effect"'],
    ["elsewhere", ""],
  ]
  const { code, stderr } = await lint(rows)
  expect(code).toBe(1)
  for (const [n, [folder]] of rows.entries()) expect(stderr).toContain(`src/${folder}/${n}.ts:`)
})

it("names a circle of imports, also of types alone", async () => {
  const { code, stderr } = await lint([
    ["ops", 'import { b } from "./1.ts"'],
    ["ops", 'import type {\n  A,\n} from "./0.ts"'],
  ])
  expect([code, stderr]).toEqual([1, "src/ops/0.ts: A circle of imports: src/ops/1.ts → src/ops/0.ts\n"])
})

it("passes what the layers allow", async () => {
  const rows = [
    ["front", 'import { a } from "../wire/a.ts"\nconst home = process.env.HOME'],
    ["ops/sync", 'import { a } from "../exec/a.ts"\n// Not process.env.'],
    ["agent", 'import * as Micro from "effect/Micro"'],
  ]
  expect(await lint(rows)).toEqual({ code: 0, stdout: "", stderr: "" })
})
