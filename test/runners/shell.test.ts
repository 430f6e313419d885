// The observing shell must do what the real one does, and say what became of each part.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are lines for a shell.
import { spawnSync } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { observed, scripts, startObserved } from "./observed.ts"

const executable = (text) => ({ text, mode: 0o755 })
const FILES = {
  "sub/more.sh": "f() { false; echo after; }; X=sourced",
  t: executable('#!/bin/sh -e\necho "$0" "$#" "$2"\nread -r line\necho "$line"\nfalse\necho never'),
  "own.sh": executable('#!/usr/bin/env bash\necho "${BASH_SOURCE[0]}"'),
  bare: executable("echo no first line"),
}

describe.concurrent("a line does what it does in the real shell", () => {
  // biome-ignore format: a table
  const LINES = [
    'cd sub && . ./more.sh && export Y=1; sh -c \'echo "$Y"\'; echo "$X" "${PWD##*/}"; false; echo $?; exit 7',
    "set -e; false && echo no; ! true; false || echo or; { false && :; }; echo on; (false); echo never",
    "set -eu; . sub/more.sh; f; echo never",
    "cat <<E && echo b # c && d\nhere $((1 + 1))\nE\n(echo in; exit 3) || echo $?; { echo x; echo y; } | sort -r",
    "printf 'no newline'; echo é >/dev/stderr; printf '\\377' | od -c; read -r a; cat; echo $a",
    "sleep 9 & kill $!; wait $! 2>/dev/null; echo $?; trap 'echo bye $?' EXIT; exec 9>/dev/null; echo x >&9; false",
    'false | true; echo "$_" | wc -l; exec >/dev/null; echo gone; exec sh -c "echo last >&2; exit 4"',
    "./t a 'b c'; sh t; ./own.sh; ./bare; ./missing 2>/dev/null; echo $?",
    'echo "$NODE_V8_COVERAGE" "${UV_THREADPOOL_SIZE-unset}"; ls /dev/fd/9 2>/dev/null',
    "set -x; echo a && echo b",
    "",
  ]
  for (const shell of ["/bin/sh", "/bin/bash"])
    it.for(LINES)(`${shell}: %j`, async (line, { expect }) => {
      const input = "one\ntwo\n"
      const env = { NODE_V8_COVERAGE: "/no such/folder" }
      // Behind `cat`, as under the agent, since `/dev/stderr` cannot be opened on a socket.
      const wrapper = '{ { "$0" -c "$1"; echo $? >code; } 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat; exit "$(cat code)"'
      const options = { cwd: write(scratch(), FILES), input, encoding: "utf8", env: { ...process.env, ...env } }
      const { status, stdout, stderr } = spawnSync("sh", ["-c", wrapper, shell, line], options)
      expect(await observed(line, FILES, { input, env, shell })).toMatchObject({ code: status, stdout, stderr })
    })

  it.skipIf(lacks("Bun", process.env.TEST_INSTALLERS_PATH !== undefined))("when Bun runs the observer", async () => {
    const bun = `${process.env.TEST_INSTALLERS_PATH?.split(":")[1]}/bun`
    const interpreter = { words: [bun], variables: { BUN_BE_BUN: "1" } }
    expect(
      await observed('echo "${BUN_BE_BUN-unset}" >/dev/stderr; tape red 3 && :', {}, { interpreter }),
    ).toMatchObject({
      code: 3,
      stderr: "unset\n",
      parts: [expect.stringMatching(/= 0$/), "tape red 3 = 3", ": = never"],
    })
  })

  it("with a process left behind, whose output still gets through", async () => {
    const { child, tree } = startObserved("(until [ -e go ]; do sleep 0.05; done; echo late; touch done) & echo early")
    let stdout = ""
    child.stdout.on("data", (bytes) => (stdout += bytes))
    const closed = once(child, "close")
    expect(await once(child, "exit")).toEqual([0, null])
    write(tree, { go: "" })
    await closed
    expect([stdout, existsSync(`${tree}/done`)]).toEqual(["early\nlate\n", true])
  })

  it("when it is signalled, and when its reader leaves", async () => {
    const { child, events } = startObserved(":; echo ready; exec sleep 100")
    await once(child.stdout, "data")
    await expect.poll(() => events().filter(({ type }) => type === "partStarted").length).toBe(3)
    child.kill("SIGTERM")
    expect(await once(child, "exit")).toEqual([null, "SIGTERM"])
    expect(events().findLast(({ type }) => type === "partExited").exitCode).toBe(143)

    const flood = startObserved("yes; exit $?").child
    await once(flood.stdout, "data")
    flood.stdout.destroy()
    expect(await once(flood, "exit")).toEqual([141, null])
  })
})

describe.concurrent("the parts of a line", () => {
  it("each have their exit code and their own lines, without the tree's path", async () => {
    const line = 'cd . && echo "error in $PWD/a.c:3"; test -f x || (echo b >&2; exit 2) && tape; echo c'
    const { parts, ofType } = await observed(line)
    expect(parts.map((part) => part.split(" = ")[1])).toEqual(["0", "0", "1", "0", "2", "never", "0"])
    expect(ofType("partExited").map(({ lines }) => [...lines.alarming.flat(), ...lines.other].join())).toEqual([
      ...["", "error in a.c,1", "", "b", "", "c"],
    ])
    const flags = ofType("partFound").map((found) =>
      Object.keys(found)
        .filter((key) => key.startsWith("is"))
        .join(),
    )
    expect(flags).toEqual([
      "isBuiltin",
      "isOptional",
      "isCondition",
      "isOptional",
      "isBuiltin,isOptional",
      "",
      "isOptional",
    ])
  })

  it("have the same ids in another tree, by which they can be passed over", async () => {
    const files = { t: "tape red; tape" }
    const ids = (await observed("cd . && sh t && sh t", files)).ofType("partFound").map(({ part }) => part)
    expect(new Set(ids).size).toBe(7)
    const { parts } = await observed("cd . && sh t && sh t", files, { skippedParts: [ids[0], ids[1], ids[5]] })
    expect(parts).toEqual(["cd . = 0", "sh t = skipped", "sh t = 0", "tape red = skipped", "tape = 0"])
  })

  it("never go on in a chain that was typed", async () => {
    const { code, parts } = await observed("tape red && echo {} | cat", {}, { goesOn: true })
    expect([code, parts]).toEqual([1, ["tape red = 1", "echo {} | cat = never"]])
  })
})

describe.concurrent("a runner with a probe", () => {
  const failing = 'require("node:test")("a", () => { throw 1 })'
  const node_modules = { link: resolve("node_modules") }

  it("is not read again from its TAP, and is in doubt only below a program that may run more", async () => {
    const files = {
      "a.test.js": failing,
      "all.js": 'require("child_process").execFileSync("node", ["--test", "a.test.js"], { stdio: "inherit" })',
    }
    const line = `NODE_OPTIONS= ${process.execPath} --test --test-reporter=tap a.test.js; node all.js`
    const { account, doubts } = await observed(line, files)
    expect(account.runners).toEqual(["node --test", "node --test"])
    expect(doubts).toMatchObject([{ code: "stopped-early", message: expect.stringContaining("`node all.js`") }])
  })

  it("is ended if it has finished and never exits, and the script goes on", async () => {
    const files = {
      node_modules,
      "package.json": scripts({ test: "mocha a.js && tape" }),
      "a.js": 'it("a", () => { setInterval(() => {}, 1000) })',
    }
    const { code, parts, ofType } = await observed("npm test", files, { goesOn: true, idleSec: 0.3 })
    expect([code, parts, ofType("neverExits").length]).toEqual([
      143,
      ["npm test = 143", "mocha a.js = 143", "tape = 0"],
      1,
    ])
  })

  it("goes on behind npx and a launcher, with no doubt", async () => {
    const files = {
      node_modules,
      "package.json": scripts({ test: "npx --offline mocha a.js && tape" }),
      "a.js": 'it("a", () => { throw 1 })',
    }
    const { code, parts, codes } = await observed("timeout 100 npm test && touch on", files, { goesOn: true })
    expect([code, codes, parts.slice(1, 4)]).toEqual([
      1,
      "",
      ["touch on = never", "npx --offline mocha a.js = 1", "tape = 0"],
    ])
  })
})

describe.concurrent("the doubts about", () => {
  const hush = { hush: executable("#!/usr/bin/awk -f\nBEGIN { exit 0 }") }
  // biome-ignore format: a table
  it.for([
    ["cd . && CI=1 env tape red 2>&1 && echo 'a && b'", {}, ""],
    ["tape red | tail -5", {}, "hidden-exit"],
    ["tape | tail -5", {}, ""],
    ["./hush 2>&1 | tee log", hush, "hidden-exit"],
    ["echo {} | ./hush", hush, ""],
    ["tape red >log || true", {}, "hidden-exit"],
    ["tape red || true", {}, ""],
    ["ls missing || git stop || true; tape", {}, ""],
    ["tape >log; echo done", {}, ""],
    ["if tape red >log; then echo fine; fi", {}, "hidden-exit"],
    ["if [ -d . ]; then tape >log; fi", {}, ""],
    ["(./hush &); sleep 0", hush, "background"],
    ["tape & ./hush", hush, "background"],
    ["./hush & tape", hush, ""],
    ["tape >log & wait", {}, "hidden-exit"],
    ["tape mute", {}, "no-tests"],
    ["for f in red x; do tape $f || break; done", {}, "stopped-early"],
    ["echo red | xargs tape", {}, "stopped-early"],
    ["sh t", { t: "set -e\ncat >x <<EOF\n a & b\nEOF\ntape \\\n red\n" }, ""],
    ["make test", { Makefile: "test: build\n\t@tape \\\n red\n\nbuild:\n\ttrue\n" }, ""],
    ["make test", { Makefile: "test:\n\ttape red\n\n\ttape\n" }, "stopped-early"],
    ["make test", { Makefile: "test:\n\ttape red && tape\n" }, "stopped-early"],
    ["make test", { Makefile: "test: a b\na:\n\ttape red\nb:\n\ttape\n" }, "stopped-early"],
    ["./t", { t: executable('#!/bin/bash -e\n: "$BASH_SOURCE"; tape red; tape') }, "stopped-early"],
    ["tape; git --version | wc -l", {}, ""],
    ["tape 'open", {}, "stopped-early"],
  ])("%s (%#)", async ([line, files, codes], { expect }) => {
    expect((await observed(line, files)).codes).toBe(codes)
  })
})
