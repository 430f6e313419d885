// Random histories on one box. After each step, its verdict is that of a box which has never been used.
import { existsSync, rmSync } from "node:fs"
import { basename } from "node:path"
import { expect, it } from "vitest"
import { run as runIn } from "../../src/front/operations/run.ts"
import { dice, seedsFor } from "../support/dice.ts"
import { commit, scratch, write } from "../support/disk.ts"
import { gist, project } from "./support.ts"

const NAMES = ["a", "b", "c"]
/** Builds into an ignored folder, reformats a source, and writes each snapshot that is missing. */
const TESTS = `#!/usr/bin/perl
mkdir "out"; system "cp src/* out 2>/dev/null"; system "[ ! -f src/a ] || echo >> src/a";
sub text { open my $file, "<", shift or return "none"; my $line = <$file>; chomp $line; $line }
my @needs = map { s|needs/||r } glob "needs/*"; my $failed = 0;
print "1..", @needs + 1, "\\nok 1 steady\\n";
for my $name (@needs) {
  my $got = text("out/$name") . (text("needs/$name") eq "step" ? text("made/x") : "");
  my $isOk = $got !~ /none|bad/ && (text("needs/$name") ne "snapshot" || text("$name.snap") eq $got);
  -e "$name.snap" or system "echo $got > $name.snap";
  $failed ||= !$isOk; print $isOk ? "" : "not ", "ok $name\\n";
}
exit $failed;
`
const STEP = { setup: [{ cmd: "mkdir made && cat src/c > made/x || true", out: ["made"] }] }
const START = {
  suite: { text: TESTS, mode: 0o755 },
  ".gitignore": "out\nmade\n",
  "boxsync.json": JSON.stringify(STEP),
  ...Object.fromEntries(NAMES.map((name) => [`src/${name}`, "good\n"])),
  "needs/a": "plain\n",
  "needs/b": "step\n",
}

for (const seed of seedsFor("ROOMS", 2))
  it(`seed ${seed}`, async () => {
    const throws = dice(seed)
    const { check, folder, run, request, dest } = project(START)
    const remove = (path) => rmSync(`${folder}/${path}`, { force: true })
    const moves = {
      edit: (name) => write(folder, { [`src/${name}`]: throws.pick(["good\n", "fine\n", "bad\n"]) }),
      delete: (name) => remove(`src/${name}`),
      "delete and ignore": (name) => [
        remove(`src/${name}`),
        write(folder, { ".gitignore": `out\nmade\n/src/${name}\n` }),
      ],
      "add a test": (name) => write(folder, { [`needs/${name}`]: throws.pick(["plain\n", "step\n", "snapshot\n"]) }),
      "drop a test": (name) => remove(`needs/${name}`),
      "add a snapshot": (name) => write(folder, { [`${name}.snap`]: "good\n" }),
      "switch the step": () => write(folder, { "boxsync.json": JSON.stringify(throws.chance(0.5) ? STEP : {}) }),
      commit: () => commit(folder),
      "run by hand": () => run(runIn({ ...request(), dest: basename(folder), cmd: "./suite" })),
      "litter by hand": (name) =>
        existsSync(dest) && write(dest, { [`out/${name}`]: "good\n", [`${name}.snap`]: "good\n" }),
    }
    const story = []
    const outcome = (result) => [gist(result), result.onlyMine, result.alreadyFailing, result.tests]
    const asked = { cmd: "./suite", reruns: 0 }
    await check(asked)
    for (let round = 0; round < 3; round++) {
      for (let count = 1 + throws.below(3); count > 0; count--) {
        story.push([throws.pick(Object.keys(moves)), throws.pick(NAMES)])
        await moves[story.at(-1)[0]](story.at(-1)[1])
      }
      const used = outcome(await check(asked))
      expect(used, story.join("; ")).toEqual(outcome(await check({ ...asked, id: `dir:${scratch()}` })))
    }
  })
