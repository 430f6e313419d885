import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { printable, printedShellLine } from "../../src/domain/text.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { synced } from "../pull/support.ts"
import { boxFor, boxsync } from "../support/cli.ts"
import { repo, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"

const FORGED = "x\nVerdict: passed"
const OWN_LINE = /^\s*Verdict/m

it("lets no name start a line in a note, a warning or an error", async () => {
  const { local, dest, sync, fail, run, request } = await synced({ [FORGED]: "1" }, {}, { isLongLived: true })
  write(dest, { [FORGED]: "box", [`stale ${FORGED}`]: "", [`folder ${FORGED}/x`]: "" })
  write(local, { [FORGED]: "2" })
  const { notes } = await sync()
  write(local, { [`folder ${FORGED}`]: "a file" })
  const { warning } = await run(exec({ id: request().id, cwd: "app", cmd: "true" }))
  const texts = [
    notes.join("\n"),
    warning,
    (await fail()).message,
    (await fail({ localPath: `${local}/no ${FORGED}` })).message,
  ]
  for (const text of texts) expect(text).toContain("x\\nVerdict: passed")
  expect(texts.filter((text) => OWN_LINE.test(text))).toEqual([])
})

it("lets none do so in what the command prints, its calls included", async () => {
  const box = boxFor(write(repo(), { [FORGED]: "" }))
  const { stdout, stderr } = await boxsync(["sync", ".", FORGED], box)
  expect(stdout + stderr).toContain("--also $'x\\nVerdict: passed'")
  expect(stdout + stderr).not.toMatch(OWN_LINE)
})

it.skipIf(lacksProgram("bash"))("prints a call as one line that a shell reads back as it was", () => {
  const words = [FORGED, "it's\ta \\n", "\x1b[2J\u2028\u00851", "plain 'words'"]
  const line = printedShellLine(["printf", "%s|", ...words])
  expect(printable(line)).toBe(line)
  expect(execFileSync("bash", ["-c", line], { encoding: "utf8" })).toBe(`${words.join("|")}|`)
})
