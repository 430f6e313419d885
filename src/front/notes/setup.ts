import type { Wordings } from "../../domain/notes.ts"
import { PROJECT_FILE } from "../../domain/project.ts"
import { shellLine, someOf } from "../../domain/text.ts"

export const SETUP_NOTES = {
  "needs-allow": [
    "The project file asks to send more than the user has allowed.",
    ({ folder, include = [], git }) => {
      const asked = [
        include.length > 0 && `ignored files (${someOf(include, 10)})`,
        git && `git history${git === "full" ? " in full" : ""}`,
      ]
      return `${PROJECT_FILE} asks to send ${asked.filter(Boolean).join(" and ")}, which stayed home. Only the user can consent to that, by reading the file and running ${shellLine(["boxsync", "allow", folder])} in a terminal.`
    },
  ],
  "inputs-unmatched": [
    "A glob in a step's inputs matches no file.",
    ({ cmd, paths }) =>
      `No file matches ${someOf(paths)} in the inputs of "${cmd}", so an edit may fail to run it again. Inputs count from the step's dir.`,
  ],
  "inputs-changed": [
    "A step's inputs changed while it ran, so its output was not cached.",
    ({ cmd, paths }) =>
      `${someOf(paths)} changed while "${cmd}" ran, so it and the steps after it will run again. If the step writes that itself, commit what it writes, or leave that out of its inputs.`,
  ],
  "wrote-outside-out": [
    "A step wrote outside its out, so its output was not cached.",
    ({ cmd, paths }) =>
      `"${cmd}" also wrote ${someOf(paths)}, so each tree runs it for itself. To share one run, name that in the step's "out" in ${PROJECT_FILE}.`,
  ],
  "step-skipped": [
    "Dest lacks a step's folder, so the step did not run.",
    ({ dir, cmd }) => `"${cmd}" did not run, since nothing of its dir ${dir} was synced. Mend that in ${PROJECT_FILE}.`,
  ],
  "install-reads-sources": [
    "An install runs again after every edit.",
    ({ cmd }) =>
      `"${cmd}" runs the project's own scripts or copies one of its folders, so every edit runs it again. In ${PROJECT_FILE}, give that step "inputs": what it reads besides the manifests, or [] for nothing.`,
  ],
  "tool-missing": [
    "A tool that the project asks for is not on the box, and could not be downloaded.",
    ({ name, wanted, version, reason, cure, isFatal }) => {
      const outcome = isFatal
        ? "nothing was run"
        : version === undefined
          ? "it was left out"
          : `${name} ${version} was used`
      const has = isFatal && version !== undefined ? `, the box has ${version},` : ","
      return `The project asks for ${name} ${wanted}${has} and that could not be downloaded (${reason}), so ${outcome}. Install it on the box, for example with: ${cure}`
    },
  ],
  "installer-missing": [
    "The box lacks the package manager that a step runs.",
    ({ installer }) => `The box has no ${installer} on its PATH. Install it there once, and run again.`,
  ],
  "service-failed": [
    "A service ended, or ran out of time, before it was ready, or its prepare line failed.",
    ({ name, exitCode, isReady }) =>
      isReady
        ? `The prepare line of the service ${name} failed with exit code ${exitCode}. Its output says why.`
        : exitCode === undefined
          ? `The service ${name} was not ready in time, and was stopped. It must listen on $PORT, or print its readyLog.`
          : `The service ${name} ended with exit code ${exitCode}. ${exitCode === 0 ? "Its line must stay in the foreground." : "Its output says why."}`,
  ],
  "baseline-not-ready": [
    "Set-up failed in the baseline, so nothing was compared.",
    (_, { field }) =>
      `Set-up failed in the baseline, so the command was not run. The steps in ${PROJECT_FILE} must work at that revision too. Pick another, or leave out ${field("baseline")}.`,
  ],
  "no-test-command": [
    "init found no test command.",
    () => `No test command was found. Add one to ${PROJECT_FILE} as "cmd".`,
  ],
  "build-left-out": [
    "init found a build script, but not what it makes.",
    ({ cmd }) => `If the tests need "${cmd}", add it to "setup", with the ignored paths that it makes as "out".`,
  ],
  "agent-asks": [
    "An agent's client asks before it uses a project's settings.",
    ({ agent }) =>
      agent === "claude"
        ? "Start Claude Code again, and approve the server boxsync when it asks."
        : "Start Codex again, trust the project, and approve the hook under /hooks. Until then it does not run.",
  ],
  "box-overridden": [
    "BOXSYNC_BOX wins over the checkout's default.",
    () => "BOXSYNC_BOX is set, and wins over this. Unset it to use the checkout's default.",
  ],
} satisfies Partial<Wordings>
