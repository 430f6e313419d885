import { readFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { checkTerminal } from "../../src/agent/exec/terminal.ts"
import { ScreenModes } from "../../src/front/cli/screen-modes.ts"
import { boxFor, boxsyncJson, shell } from "../support/cli.ts"
import { read, repo, scratch } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"
import { atTerminal } from "../support/terminal.ts"

const place = () => boxFor(repo({ "notes.txt": "first line\n" }))

describe.skipIf(process.platform !== "linux" || lacksProgram("script"))("in a terminal", () => {
  test.skipIf(lacksProgram("vim"))("a full-screen editor takes raw keys and follows a resize", async () => {
    const box = place()
    const { shows, type, resize, ended } = await atTerminal(
      ["run", ".", "app", "-t", "--pull", "--", "vim", "-u", "NONE", "-i", "NONE", "-N", "-n", "notes.txt"],
      box,
    )
    await shows("first line")
    type(":echo &lines . 'x' . &columns\r")
    await shows("30x100")
    type(":autocmd VimResized * call setline(1, &lines . ' by ' . &columns)\r:echo 6 * 7 . 'set'\r")
    await shows("42set")
    resize(41, 77)
    await shows("41 by 77")
    type("otyped\x1b:wq\r")
    expect(await ended()).toMatchObject({ code: 0, isRestored: true })
    expect(read(box.cwd)["notes.txt"]).toBe("41 by 77\ntyped\n")
  })

  test("shell syncs and opens in dest, where Ctrl-C ends a command and not the shell", async () => {
    const box = place()
    const { shows, type, ended } = await atTerminal(["shell", ".", "app", "--shell", "bash", "--env", "A=it's"], box)
    type("")
    await shows("/app")
    type(`echo "$(cat notes.txt) $A $TERM"; sh -c 'echo wait$((1 + 1)); exec sleep 600'\r`)
    await shows("first line it's xterm")
    await shows("wait2")
    type("\x03")
    await shows("^C")
    type('echo "code $?"; exit 7\r')
    await shows("code 130")
    expect(await ended()).toMatchObject({ code: 7, isRestored: true })
  })

  test("Ctrl-C reaches a plain command, and its bytes arrive unchanged", async () => {
    const line = String.raw`stty -opost; printf 'a\nb\r\n'; exec sleep 600`
    const { shows, type, ended } = await atTerminal(["exec", "-it", "--", line], place())
    await shows("a\nb\r\n")
    type("\x03")
    expect(await ended()).toMatchObject({ code: 130, isRestored: true })
  })

  test.each([
    ["TERM", 143, ({ pid }) => process.kill(pid, "SIGTERM")],
    ["HUP", 129, ({ pid }) => process.kill(pid, "SIGHUP")],
    ["a lost connection", 1, ({ pid }) => process.kill(childrenOf(pid)[0], "SIGKILL")],
    ["a timeout", 124, () => {}],
  ])("after %s the terminal is as it was, and the command is gone", async (_, code, end) => {
    const box = place()
    const line = String.raw`trap '' TERM; echo $$ > pid; printf '\033[?1049h\033[?25l%s' up$((1 + 1)); exec sleep 600`
    const terminal = await atTerminal(["exec", "-t", "--timeout", code === 124 ? "2" : "600", "--", line], box)
    await terminal.shows("up2")
    end(terminal)
    const { screen, ...rest } = await terminal.ended()
    expect(rest).toEqual({ code, isRestored: true })
    expect(screen.split("up2")[1]).toContain("\x1b[?25h\x1b[?1049l")
    await eventually(() => expect(isRunning(Number(readFileSync(`${box.root}/pid`, "utf8")))).toBe(false))
  })

  test("without one here, the command still has one there, and gets piped input", async () => {
    const line = `echo typed | boxsync exec -t --json -- 'read word; test -t 0 -a -t 2 && echo "<$word>" $(stty size) >&2; exit 3'`
    const { code, stdout } = await shell(line, place())
    expect(code).toBe(3)
    expect(JSON.parse(stdout)).toMatchObject({ stdout: expect.stringContaining("<typed> 24 80\r\n"), stderr: "" })
  })
})

test("a terminal is refused where it cannot work", async () => {
  const box = place()
  for (const flag of ["--background", "--baseline"])
    expect((await boxsyncJson(["exec", "-t", flag, "--", "true"], box)).json.error.message).toContain(`with ${flag}`)

  expect(() => checkTerminal(scratch())).toThrow(/no program named script.*util-linux/)
})

test.each([
  [["\x1b[?1049h\x1b[?25l\x1b=", "\x1b[?25h\x1b>\x1b[?1049l"], ""],
  [["\x1b[?10", "00;1006h"], "\x1b[?1000l\x1b[?1006l\x1b[0m"],
  [["\x1b[?2004l\x1b[?9999h\x1b[?25h"], ""],
  [["\x1b[?47h\x1b="], "\x1b[r\x1b[?47l\x1b>\x1b[0m"],
])("undoes only the modes that %j leaves on", (pieces, undo) => {
  const modes = new ScreenModes()
  for (const piece of pieces) modes.see(Buffer.from(piece))
  expect(modes.undo()).toBe(undo)
})
