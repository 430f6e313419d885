// What a shell line does to the verdict, with the same outcome in both trees.
import { it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { scratch, write } from "../support/disk.ts"
import { boxWithBaseline, client, codesOf } from "./support.ts"

const { succeed } = client()
const TAP = {
  red: "printf '1..2\\nok 1 - a\\nnot ok 2 - b\\n'; exit 1",
  green: "printf '1..1\\nok 1 - a\\n'",
  silent: "exit 0",
}
/** A runner is no shell script, which would be looked into. */
const runner = { text: '#!/usr/bin/perl\nexec "/bin/sh", "-c", $ENV{TAP_LINE};\n', mode: 0o755 }
const bin = write(scratch(), {
  tape: runner,
  tests: runner,
  ...Object.fromEntries(["eslint", "tsc", "build", "server", "other"].map((name) => [name, { link: "/bin/true" }])),
})
const scripts = (all) => ({ "package.json": `\uFEFF${JSON.stringify({ scripts: all })}` })

// biome-ignore format: a table
it.concurrent.for([
  ["tape a && tape b", {}, "red", "stopped-early"],
  ["tape a && eslint .", {}, "red", "stopped-early"],
  ["tape a || exit 1; tape b", {}, "red", "stopped-early"],
  ['tape a && test -z "$(grep -l TODO lib.js)"', {}, "red", "stopped-early"],
  ["tape a && . ./more.sh", {}, "red", "stopped-early"],
  ["tape a && echo {} | other", {}, "red", "stopped-early"],
  ["cd . && tsc && eslint . && CI=1 tape a 2>&1 && echo 'a && b'", {}, "red", ""],
  ["build && tests", {}, "red", ""],
  ["tape 'a && b' # && c", {}, "red", ""],
  ["npm test", scripts({ test: "tape", posttest: "eslint ." }), "red", "stopped-early"],
  ["npm t", scripts({ test: "npm run lint && npm run unit", lint: "eslint", unit: "tape" }), "red", ""],
  ["./t", { t: { text: "#!/bin/sh -e\ntape a\n\ntape b\n", mode: 0o755 } }, "red", "stopped-early"],
  ["sh t", { t: "set -eu\nfor f in a b; do\n tape $f\ndone" }, "red", "stopped-early"],
  ["sh t", { t: "set -e\ncat >x <<EOF\n a & b\nEOF\ntape \\\n a\n" }, "red", ""],
  ["make test", { Makefile: "test: build\n\t@tape\n\nbuild:\n\tbuild x\n" }, "red", ""],
  ["make test", { Makefile: "test: a b\na:\n\ttape a\nb:\n\ttape b\n" }, "red", "stopped-early"],
  ["tape | tail -1", {}, "red", "hidden-exit"],
  ["tape | tail -5", {}, "green", ""],
  ["tests 2>&1 | tee log", {}, "silent", "hidden-exit"],
  ["tests -t 'a|head'", {}, "silent", ""],
  ["tests >log || true", {}, "red", "hidden-exit"],
  ["tape >log; echo done", {}, "red", "hidden-exit"],
  ["if tape >log; then echo fine; fi", {}, "red", "hidden-exit"],
  ["npm test &", scripts({ test: "eslint && tape" }), "silent", "background"],
  ["npm test", scripts({ test: "nohup tests >log 2>&1 &" }), "silent", "background"],
  ["(tests &); sleep 0.1", {}, "silent", "background"],
  ["setsid -f tests", {}, "silent", "background"],
  ["tape & other", {}, "silent", "background"],
  ["tape", {}, "silent", "no-tests"],
  ["npm run tset --if-present", scripts({ test: "tape" }), "silent", "no-tests"],
  ["node --test & wait", { "a.test.js": 'require("node:test")("a", () => {})' }, "green", ""],
  ["server & tape", {}, "green", ""],
])("%s with %j", async ([cmd, files, outcome, doubt], { expect }) => {
  const env = { PATH: `${bin}:${process.env.PATH}`, TAP_LINE: TAP[outcome], npm_config_update_notifier: "false" }
  const result = await succeed(exec({ id: boxWithBaseline(files, files).id, cwd: "app", cmd, env, baseline: true }))
  const clear = outcome === "red" ? "no-new-failures" : "passed"
  expect([result.verdict, codesOf(result)], JSON.stringify(result.doubts)).toEqual(
    doubt === "" ? [clear, []] : ["inconclusive", expect.arrayContaining([doubt])],
  )
})
