// Reports a check to GitHub Actions.
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { CheckResult } from "../../domain/check.ts"
import { randomId } from "../../fs/disk.ts"
import { withFileSystem } from "../../fs/platform.ts"
import type { Output } from "./output.ts"
import { checkAnnotations } from "./render/check-github.ts"
import { checkMarkdown } from "./render/check-markdown.ts"
import { notes } from "./render/parts.ts"

/**
 * GitHub obeys any line of a step that looks like a command, and a test may print one. This turns that off until the
 * function that it gives is called with the result.
 */
export const startGithubReport = (output: Output): ((result: CheckResult) => Effect.Effect<void>) => {
  const token = randomId()
  // Two pipes are read in no fixed order.
  output.isAllOnStdout = true
  output.print("stdout", () => [`::stop-commands::${token}`])
  return (result) => {
    output.print("stdout", () => [`::${token}::`, ...checkAnnotations(result)])
    const summary = output.invocation.env.GITHUB_STEP_SUMMARY
    if (!summary) return Effect.void
    const text = `${checkMarkdown(result).join("\n")}\n`
    return withFileSystem(Effect.flatMap(FileSystem, (fs) => fs.writeFileString(summary, text, { flag: "a" }))).pipe(
      Effect.catchAll(({ message }) =>
        Effect.sync(() => output.remark((style) => notes([`The job's summary was not written: ${message}`], style))),
      ),
    )
  }
}
