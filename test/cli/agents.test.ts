import { existsSync, readFileSync } from "node:fs"
import { parse as parseJsonc } from "jsonc-parser"
import { parse as parseToml } from "smol-toml"
import { describe, expect, it } from "vitest"
import { parse as parseYaml } from "yaml"
import { MOST_BLOCKS_IN_A_ROW } from "../../src/ops/agents/stop.ts"
import { BOXSYNC, boxFor, boxsync, boxsyncJson, shell, start } from "../support/cli.ts"
import { read, repo, scratch, write } from "../support/disk.ts"

const CLAUDE = {
  session_id: "abc123",
  transcript_path: "/nowhere/abc123.jsonl",
  permission_mode: "default",
  hook_event_name: "Stop",
  stop_hook_active: false,
  last_assistant_message: "Done.",
}
const CODEX = { ...CLAUDE, turn_id: "1", model: "any", transcript_path: null, last_assistant_message: null }

const TEST = `const { test } = require("node:test"), assert = require("node:assert")
test("doubles", () => assert.equal(require("./src/lib.js")(2), 4))\n`

const PROJECT = {
  "boxsync.json": '{"cmd":"node --test"}',
  "src/lib.js": "module.exports = (n) => n * 2\n",
  "lib.test.js": TEST,
}

const agentIn = (cwd: string, env = {}) => {
  const box = boxFor(scratch())
  /** What the hook answers. It is started elsewhere, and learns the folder from its input. */
  const stop = async (input: object | string, ...args: string[]) => {
    const { child, done } = start([BOXSYNC, "hook", "--reruns=0", ...args], { env: { ...box.env, ...env } })
    child.stdin.end(typeof input === "string" ? input : JSON.stringify({ cwd, ...input }))
    const { code, stdout, stderr } = await done
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
    return stdout && JSON.parse(stdout)
  }
  return { stop, root: box.root }
}

const blocked = (reason: RegExp) => ({ decision: "block", reason: expect.stringMatching(reason) })
const told = (message: RegExp) => ({ systemMessage: expect.stringMatching(message) })

describe("the Stop hook", () => {
  it("blocks once for each state of the files that a strict check does not pass", async () => {
    const folder = repo(PROJECT)
    const { stop, root } = agentIn(folder)
    expect([await stop(CLAUDE), read(root)]).toEqual(["", {}])

    const broken = { "src/lib.js": "module.exports = (n) => n * 3\n" }
    write(folder, broken)
    expect(await stop(CLAUDE)).toEqual(blocked(/doubles.*Verdict: broken/s))
    write(folder, { "lib.test.js": TEST.replace("4", "6") })
    expect(await stop({ ...CODEX, stop_hook_active: true })).toEqual(blocked(/tests-changed/))
    expect(await stop({ ...CODEX, stop_hook_active: true })).toBe("")
    write(folder, { "lib.test.js": TEST })
    expect(await stop(CLAUDE)).toBe("")

    write(folder, { "src/lib.js": "module.exports = (n) => n + n\n" })
    expect(await stop(CLAUDE)).toBe("")
    expect(Object.values(read(root))).toContain("module.exports = (n) => n + n\n")
  })

  it("tells the user of its own trouble, and blocks nothing", async () => {
    const { stop } = agentIn(write(repo(PROJECT), { edit: "" }))
    expect(await stop(CLAUDE, "--box=dir:/dev/null/box")).toEqual(told(/could not check/))
    expect(await stop("not JSON")).toEqual(told(/not the JSON/))
    expect(await stop({ ...CLAUDE, cwd: scratch() })).toEqual(told(/not in a git repository/))
    expect(await boxsync(["hook", "--no-such-flag"])).toMatchObject({ code: 1 })
  })

  it("lets go of an agent whose files keep changing", async () => {
    const folder = repo({ a: "" })
    const { stop } = agentIn(folder)
    const decisions = []
    for (let round = 0; round <= MOST_BLOCKS_IN_A_ROW; round++) {
      write(folder, { log: String(round) })
      const answer = await stop({ ...CLAUDE, stop_hook_active: round > 0 }, "--", "true")
      decisions.push(answer.decision)
    }
    expect(decisions).toEqual([...Array(MOST_BLOCKS_IN_A_ROW).fill("block"), undefined])
  })

  it("checks Claude Code's project, wherever in it the agent has gone", async () => {
    const folder = write(repo({ "sub/a": "", top: "" }), { edit: "" })
    const { stop } = agentIn(`${folder}/sub`, { CLAUDE_PROJECT_DIR: folder })
    expect(await stop(CLAUDE, "--", "test ! -e top -o ! -e edit")).toEqual(blocked(/exit code 1/))
  })

  it("goes by the client's word where it can remember nothing", async () => {
    const BOXSYNC_HOME = write(scratch(), { "cache/baselines": "a file" })
    const { stop } = agentIn(write(repo({ a: "" }), { edit: "" }), { BOXSYNC_HOME })
    expect(await stop(CLAUDE, "--", "true")).toEqual(blocked(/no-tests/))
    expect(await stop({ ...CLAUDE, stop_hook_active: true }, "--", "true")).toEqual(told(/no-tests/))
  })
})

describe("init --agent", () => {
  const init = (agent: string, cwd: string) => boxsyncJson(["init", "--agent", agent], { cwd })

  it.each([
    ["claude", ".claude/settings.json", ".mcp.json", ".claude/skills/boxsync/SKILL.md"],
    ["codex", ".codex/hooks.json", ".codex/config.toml", ".agents/skills/boxsync/SKILL.md"],
  ])("gives %s a hook, a server and a skill, once", async (agent, hooks, servers, skill) => {
    const cwd = scratch()
    expect((await init(agent, cwd)).json.changed).toEqual([hooks, servers, skill].map((path) => `${cwd}/${path}`))
    const files = read(cwd)
    expect([(await init(agent, cwd)).json.changed, read(cwd)]).toEqual([[], files])

    const server = agent === "codex" ? parseToml(files[servers]).mcp_servers : JSON.parse(files[servers]).mcpServers
    expect(server).toMatchObject({ boxsync: { command: "boxsync", args: ["mcp"] } })
    expect(parseYaml(files[skill].split("---")[1])).toEqual({ name: "boxsync", description: expect.any(String) })
    const [{ type, command }] = JSON.parse(files[hooks]).hooks.Stop[0].hooks
    const ran = await shell(`echo '{}' | ${command}`, { cwd: repo({ a: "" }) })
    expect([type, ran]).toEqual(["command", { code: 0, stdout: "", stderr: "" }])
  })

  it("keeps what is there, with its comments, line ends and BOM", async () => {
    const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`
    const other = '{ "hooks": [{ "type": "command", "command": "say done" }] }'
    const cwd = write(scratch(), {
      ".codex/hooks.json": windows(`{\n\t// mine\n\t"hooks": {\n\t\t"Stop": [\n\t\t\t${other},\n\t\t],\n\t},\n}\n`),
      ".codex/config.toml": windows('# mine\nmodel = "x"\n[mcp_servers.docs]\ncommand = "docs"'),
      ".agents/skills/boxsync/SKILL.md": "mine",
    })
    await init("codex", cwd)
    const [hooks, config] = ["hooks.json", "config.toml"].map((name) => readFileSync(`${cwd}/.codex/${name}`, "utf8"))
    for (const text of [hooks, config]) {
      expect(text).toMatch(/^\ufeff.*(\/\/|#) mine\r\n/s)
      expect(text).not.toMatch(/[^\r]\n/)
    }
    const commands = parseJsonc(hooks.slice(1)).hooks.Stop.map(({ hooks }) => hooks[0].command)
    expect(commands).toEqual(["say done", "boxsync hook || exit 1"])
    expect(parseToml(config.slice(1))).toMatchObject({ model: "x", mcp_servers: { docs: {}, boxsync: {} } })
    expect(read(`${cwd}/.agents`)).toEqual({ "skills/boxsync/SKILL.md": "mine" })
    expect((await init("codex", cwd)).json.changed).toEqual([])
  })

  it.each([
    ["claude", { ".mcp.json": "{\n,," }, "in line 2"],
    ["claude", { ".claude/settings.json": '{"hooks":[]}' }, "cannot be added to"],
    ["codex", { ".codex/config.toml": "mcp_servers = {}" }, "cannot be added to"],
    ["claude", { ".claude": { link: scratch() } }, "leads out of the project"],
    ["other", {}, "--agent must be claude or codex"],
  ])("changes nothing for %s beside %j", async (agent, files, message) => {
    const cwd = write(scratch(), files)
    const before = read(cwd)
    expect(await init(agent, cwd)).toMatchObject({
      code: 2,
      json: { error: { message: expect.stringContaining(message) } },
    })
    expect([read(cwd), existsSync(`${cwd}/.claude/skills`)]).toEqual([before, false])
  })
})
