import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { version } from "../../package.json"
import { placed } from "../../src/front/cli/command.ts"
import { allCommands, wishOf } from "../../src/front/cli/dispatch.ts"
import { styleOf } from "../../src/front/cli/style.ts"
import { boxFor, boxsync, boxsyncJson, shell } from "../support/cli.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"

const commands = await Effect.runPromise(allCommands)

describe("help", () => {
  it("lists every command", async () => {
    const { code, stdout } = await boxsync([])
    expect(code).toBe(0)
    for (const name of commands.keys()) expect(stdout).toMatch(new RegExp(`^  ${name}  `, "m"))
  })

  it.effect.each([...commands.keys()])("describes each flag of %s, and shows examples", (name) =>
    Effect.map(wishOf([...name.split(" "), "--help"]), ({ show }) => {
      const help = show(styleOf(false, undefined)).join("\n")
      expect(help).toMatch(new RegExp(`\\nExamples\\n(.*\\n)*.*boxsync ${name}`))
      for (const { flag, description } of placed(commands.get(name), "flag"))
        expect(help).toMatch(new RegExp(`^  (-\\w, )?${flag}( \\S+)?  +${description.split(" ")[0]}`, "m"))
    }),
  )

  it("runs nothing, wherever it is asked for", async () => {
    const box = boxFor(repo({ a: "1" }))
    const { stdout } = await boxsync(["help", "sync"], box)
    expect(stdout).toContain("boxsync sync [LOCAL] [DEST]")
    expect((await boxsync(["sync", ".", "app", "-h"], box)).stdout).toBe(stdout)
    expect(readdirSync(box.root)).toEqual([])
  })
})

describe("the command line", () => {
  const exclude = [" a ", "b=c", "-x", "--y", "*.{js,map}", "", "--exclude", '"q"', "é\n"]

  it.effect.each(
    [
      [["sync", "--prune", "1", "n"], { prune: true, localPath: "1", dest: "n" }],
      [["sync", ...exclude.map((glob) => `--exclude=${glob}`)], { exclude }],
      [
        ["sync", "--also", "a", "sync", "--git", "--also", "-b"],
        { alsoPaths: ["a", "-b"], localPath: "sync", git: true },
      ],
      [["sync", "--no-baseline-deps", "--max-mb=2"], { baselineDeps: false, maxMB: 2 }],
      [["run", "--prune", "--", "ls", "--help", "--"], { prune: true, cmd: ["ls", "--help", "--"] }],
      [["exec", "-it", "--", "top"], { stdin: true, tty: true, cmd: ["top"] }],
      [["why", "--", "-odd"], { paths: ["-odd"] }],
      [["box", "check", "list"], { id: "list" }],
    ].map(([args, fields]) => ({ args, fields })),
  )("takes $args as typed", ({ args, fields }) =>
    Effect.map(wishOf(args), (wish) => expect(wish.fields).toEqual(fields)),
  )

  it.each([
    [["sync", ".", "--dry-rnu"], "--dry-rnu", "Did you mean --dry-run?"],
    [["sync", "--dry_run"], "--dry_run", "Did you mean --dry-run?"],
    [["sync", "-n"], "-n", "Unknown flag -n"],
    [["sync", "--wizard"], "--wizard", "Unknown flag"],
    [["sync", "--dry-run=false"], "dryRun", "takes no value"],
    [["sync", "--exclude", "--dry-run"], "exclude", "needs a value"],
    [["sync", "--commit", "a", "--commit", "b"], "commit", "twice"],
    [["sync", "--max-mb", "lots"], "maxMB", "--max-mb must be a number above 0"],
    [["sync", "--max-mb", "-1"], "maxMB", "--max-mb must be a number above 0"],
    [["sync", ".", "app", "more"], "arguments", "Unexpected argument"],
    [["run", "npm", "test"], "cmd", "-- CMD"],
    [["exec", "ls", "-l"], "-l", "goes after --"],
    [["exec", "ls"], "cmd", "goes after --"],
    [["exec", "--env", "CI", "--", "true"], "env", "NAME=VALUE"],
    [["exec", "--baseline", "main", "--", "true"], "arguments", "--baseline takes no value"],
    [["pull", "app"], "localPath", "LOCAL is required"],
    [["completions"], "command", "Did you mean --completions?"],
    [["--wizard"], "command", "Unknown command"],
    [["snyc", "--help"], "command", "Did you mean sync?"],
    [["snyc"], "command", "Did you mean sync?"],
  ])("refuses %j with exit code 2, and touches no box", async (args, field, cure) => {
    const box = boxFor(repo({ a: "1" }))
    const { code, json } = await boxsyncJson(args, box)
    expect(code).toBe(2)
    expect(json).toEqual({
      ok: false,
      error: { tag: "InvalidRequestError", field, message: expect.stringContaining(cure) },
    })
    expect(readdirSync(box.root)).toEqual([])
  })
})

describe("completions", () => {
  const offeredByBash = async (line: string, cwd?: string) => {
    const complete = `
      source <(boxsync --completions bash)
      read -ra COMP_WORDS <<< "$LINE"
      [[ $LINE == *" " ]] && COMP_WORDS+=("")
      COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
      $(complete -p boxsync | sed 's/.*-F \\([^ ]*\\).*/\\1/') boxsync "\${COMP_WORDS[COMP_CWORD]}" "\${COMP_WORDS[COMP_CWORD-1]}"
      echo "\${COMPREPLY[@]}"`
    return (await shell(complete, { cwd, env: { LINE: line } }, "bash")).stdout.trim().split(" ")
  }

  it.skipIf(lacksProgram("bash"))("offer commands, flags and paths in bash", async () => {
    expect(await offeredByBash("boxsync sy")).toEqual(["sync"])
    expect(await offeredByBash("boxsync box ch")).toEqual(["check"])
    expect(await offeredByBash("boxsync box add --tok")).toEqual(["--token-env"])
    expect(await offeredByBash("boxsync sync --also ma", write(scratch(), { "main.ts": "" }))).toEqual(["main.ts"])
    expect(await offeredByBash("boxsync run --w")).toEqual([""])
  })

  it.each(["bash", "zsh", "fish"])("cover every command and flag in %s", async (name) => {
    const { code, stdout } = await boxsync(["--completions", name])
    expect(code).toBe(0)
    for (const [words, command] of commands)
      for (const word of [...words.split(" "), ...placed(command, "flag").map(({ flag }) => flag.slice(2))])
        expect(stdout).toContain(word)
    expect(stdout).not.toMatch(/wizard|log-level|(--|-l )completions/)
  })

  it("give zsh arguments that it can read, and let it repeat what may be repeated", async () => {
    const { stdout } = await boxsync(["--completions", "zsh"])
    expect(stdout).not.toMatch(/>:PATH:/)
    for (const spec of ["'::LOCAL:_files'", "'*:PATH:_files'", "'*--also[", "'--commit["])
      expect(stdout).toContain(spec)
  })

  it("name the shells when another is asked for", async () => {
    const refusal = { code: 2, stdout: "", stderr: expect.stringContaining("bash, zsh or fish") }
    expect(await boxsync(["--completions", "csh"])).toEqual(refusal)
  })
})

describe("the code cache", () => {
  const printed = { code: 0, stdout: `${version}\n`, stderr: "" }

  it("is replaced when it is damaged", async () => {
    const env = { BOXSYNC_HOME: scratch() }
    expect(await boxsync(["--version"], { env })).toEqual(printed)
    const folder = `${env.BOXSYNC_HOME}/cache/code-v1`
    const file = `${folder}/${readdirSync(folder)[0]}`
    const damaged = readFileSync(file).fill(7, 200, 2000)
    writeFileSync(file, damaged)
    expect(await boxsync(["--version"], { env })).toEqual(printed)
    expect(readFileSync(file).equals(damaged)).toBe(false)
  })

  it("is done without when it cannot be written", async () => {
    const env = { BOXSYNC_HOME: write(scratch(), { cache: "a file" }) }
    expect(await boxsync(["--version"], { env })).toEqual(printed)
    expect(existsSync(`${env.BOXSYNC_HOME}/cache/code-v1`)).toBe(false)
  })
})
