// Runs a line in the observing shell, as the agent does, and gives what was seen.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { probes } from "../../scripts/probes.mjs"
import { attach } from "../../src/runners/attach.ts"
import { OBSERVING_SHELL } from "../../src/runners/shell/runner.ts"
import { scratch, write } from "../support/disk.ts"
import { accountOf } from "./observe.ts"

/** `tape red` prints TAP with a failure, `tape cut` breaks off after it, and any other word passes. */
const TAPE = `#!/bin/sh
case $1 in
  red) printf '1..2\\nok 1 - fine\\nnot ok 2 - old\\n'; exit \${2:-1} ;;
  cut) printf '1..2\\nnot ok 1 - old\\n'; exit 1 ;;
  mute) ;;
  *) printf '1..1\\nok 1 - fine\\n' ;;
esac`
const bin = () => write(scratch(), { tape: { text: TAPE, mode: 0o755 } })

const QUIET = {
  npm_config_update_notifier: "false",
  pnpm_config_update_notifier: "false",
  pnpm_config_verify_deps_before_run: "false",
  npm_config_manage_package_manager_versions: "false",
  pnpm_config_pm_on_fail: "ignore",
  npm_config_disable_self_update_check: "true",
  YARN_ENABLE_TELEMETRY: "0",
  DO_NOT_TRACK: "1",
  TURBO_TELEMETRY_DISABLED: "1",
  TURBO_NO_UPDATE_NOTIFIER: "1",
}

export const scripts = (all, more = {}) => JSON.stringify({ scripts: all, ...more })

export const startObserved = (line, files = {}, { env = {}, tree = write(scratch(), files), ...settings } = {}) => {
  const folder = scratch()
  const interpreter = { words: [process.execPath], variables: {} }
  const variables = attach(
    folder,
    probes,
    { tree, interpreter, shell: "/bin/sh", goesOn: false, idleSec: 20, ...settings },
    { ...process.env, ...QUIET, ...env, PATH: `${bin()}:${env.PATH ?? process.env.PATH}` },
  )
  const child = spawn(`${folder}/${OBSERVING_SHELL}`, ["-c", line], { cwd: tree, env: variables })
  const events = () =>
    readFileSync(`${folder}/events.jsonl`, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((text) => JSON.parse(text))
  return { child, events, tree }
}

/** Each part as `package: name = outcome`, where the outcome is its exit code, `skipped` or `never`. */
const partsIn = (events) =>
  events
    .filter(({ type, name }) => type === "partFound" && !name.startsWith("trap "))
    .map((found) => {
      const own = (wanted) => events.find(({ type, part }) => type === wanted && part === found.part)
      const outcome = own("partExited")?.exitCode ?? (own("partSkipped") ? "skipped" : "never")
      return `${found.package ? `${found.package}: ` : ""}${found.name} = ${outcome}`
    })

export const observed = async (line, files = {}, { input = "", ...options } = {}) => {
  const { child, events, tree } = startObserved(line, files, options)
  const output = { stdout: "", stderr: "" }
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (bytes) => (output[stream] += bytes))
  child.stdin.on("error", () => {}).end(input)
  const [code] = await once(child, "close")
  const all = events()
  const ofType = (wanted) => all.filter(({ type }) => type === wanted)
  const doubts = ofType("partDoubt")
  return {
    code,
    ...output,
    tree,
    ofType,
    account: accountOf(all.filter((event) => "run" in event)),
    parts: partsIn(all),
    doubts,
    codes: doubts.map(({ code }) => code).join(" "),
  }
}
