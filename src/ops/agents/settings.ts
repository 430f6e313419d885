// What each coding agent's client needs in a project, as edits of its files that keep all that is there.
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser"
import { parse as parseToml } from "smol-toml"
import type { Agent } from "../../domain/setup.ts"

/** Gives the text as it should be, from one without a BOM. It throws if that cannot be understood. */
type Edit = (text: string) => string

/** Exit code 2 blocks the stop, and a boxsync that has no `hook` yet would give that every time. */
const HOOK = { hooks: [{ type: "command", command: "boxsync hook || exit 1", timeout: 1800 }] }

const SERVER = { command: "boxsync", args: ["mcp"] }

const SERVER_TOML = `[mcp_servers.boxsync]
command = "boxsync"
args = ["mcp"]
env_vars = ["SSH_AUTH_SOCK", "BOXSYNC_BOX"]
tool_timeout_sec = 1300
`

const SKILL = `---
name: boxsync
description: Tells whether a code change is good, even if tests already fail on main. Use it before you say that a change is done, when a test fails and the cause is unclear, and to confirm that a test is fixed.
---

Call the tool \`sandbox_check\` with \`localPath\` and \`strict: true\`, or run \`boxsync check --strict\`.

- \`passed\` and \`no-new-failures\` mean that the change breaks no test. They do not mean that the task is done.
- If you were asked to fix a test, name it in \`expect\` (\`--expect\`). The check is then not ok until it passes.
- \`broken\`: mend the code. \`blame\` (\`--blame\`) finds the lines at fault. Failures in \`alreadyFailing\` are not yours.
- \`inconclusive\` is no pass. Do what its doubts say.
- Do not skip, delete or weaken a test, or change the test command, to get a pass: the old tests run on your code too.
  Pass \`accept\` (\`--accept\`) only if the user asked for the behaviour to change, and tell them which tests you rewrote.
`

const readJson = (text: string): Record<string, Record<string, unknown> | undefined> => {
  const errors: Array<ParseError> = []
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (first === undefined) return value ?? {}
  throw new Error(`${printParseErrorCode(first.error)} in line ${text.slice(0, first.offset).split("\n").length}`)
}

const withValue = (text: string, path: JSONPath, value: unknown): string => {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length }
  const whole = text.trim() === "" ? "{}\n" : text
  return applyEdits(whole, modify(whole, path, value, { formattingOptions }))
}

const addHook: Edit = (text) =>
  /\bboxsync\S* hook\b/.test(JSON.stringify(readJson(text).hooks?.Stop ?? []))
    ? text
    : withValue(text, ["hooks", "Stop", -1], HOOK)

/** It may be there under another name. */
const hasServer = (servers: unknown): boolean =>
  Object.entries(Object(servers)).some(
    ([name, server]) => name === "boxsync" || /\bboxsync\S*"mcp"/.test(JSON.stringify(server)),
  )

const addServer: Edit = (text) =>
  hasServer(readJson(text).mcpServers) ? text : withValue(text, ["mcpServers", "boxsync"], { type: "stdio", ...SERVER })

const addServerToToml: Edit = (text) => {
  if (hasServer(parseToml(text).mcp_servers)) return text
  const gap = text.trim() === "" ? "" : text.endsWith("\n") ? "\n" : "\n\n"
  const edited = text + (gap + SERVER_TOML).replaceAll("\n", text.includes("\r\n") ? "\r\n" : "\n")
  // An inline table of servers cannot be added to.
  parseToml(edited)
  return edited
}

const addSkill: Edit = (text) => text || SKILL

/** By the file's path in the project. The hook's file comes first. */
export const EDITS: Readonly<Record<Agent, Readonly<Record<string, Edit>>>> = {
  claude: { ".claude/settings.json": addHook, ".mcp.json": addServer, ".claude/skills/boxsync/SKILL.md": addSkill },
  codex: {
    ".codex/hooks.json": addHook,
    ".codex/config.toml": addServerToToml,
    ".agents/skills/boxsync/SKILL.md": addSkill,
  },
}
