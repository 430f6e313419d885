import { existsSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { scratch, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { lacksNewestCompiled, NEWEST_COMPILED } from "./compiled.ts"
import { type Fixture, keepsTheContract } from "./contract.ts"
import { observe } from "./observe.ts"

const manifest = (name: string): string => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`

const BUN = `${process.env.TEST_INSTALLERS_PATH?.split(":").pop()}/bun`
const lacksBun = lacks("Bun", existsSync(BUN))

const CRATE = { "Cargo.toml": manifest("sums") }
const FENCE = "/// ```"
const RED = "#[test] fn a_red() { panic!() }"

const FILES = {
  "src/lib.rs": `${FENCE}
/// assert_eq!(sums::add(), 3);
${FENCE}
pub fn add() -> u8 { 2 }
#[test] fn fails() {
    println!("noise");
    assert_eq!(add(), 3, "wrong sum");
}
#[test] fn adds() {}
#[test] fn adds_live() {}
#[test] #[ignore = "not\\nyet"] fn skips() {}
#[test] fn nests() {
    assert!(!std::env::vars().any(|(name, _)| name.ends_with("_RUNNER") || name == "RUSTDOC"));
    let inner = std::process::Command::new(std::env::current_exe().unwrap()).args(["--exact", "adds"]).output();
    assert!(inner.unwrap().status.success());
}`,
  "tests/other.rs": `#[test] #[should_panic(expected = "a")] fn été() { panic!("b") }`,
}

const OUTCOMES = {
  "sums src/lib.rs > fails": "failed",
  "sums src/lib.rs > adds": "passed",
  "sums src/lib.rs > adds_live": "passed",
  "sums src/lib.rs > skips": "skipped",
  "sums src/lib.rs > nests": "passed",
  "tests/other.rs > été": "failed",
}

const FAULTS = {
  "sums src/lib.rs > fails": {
    message: /^assertion.*wrong sum\n +left: 2\n right: 3$/,
    line: 7,
    statement: 'assert_eq!(add(), 3, "wrong sum");',
  },
}

const shared = (test: string) => ({
  files: CRATE,
  steady: (output: string) => output.replace(/\b[0-9a-f-]{16,}|.*Blocking.*\n|\[ *[\d.]+s\]/g, ""),
  hang: {
    files: { "src/lib.rs": "#[test] fn first() {}\n#[test] fn hangs() { loop { std::thread::park() } }" },
    line: test,
    running: "sums src/lib.rs > hangs",
  },
})

const picks = ["adds", "adds_live"].map((name) => ({ scope: "sums src/lib.rs", name }))

const notCompiling = (line: string): Fixture["troubles"] => ({
  "a crate that does not compile": {
    files: { "src/main.rs": "fn main() { x }" },
    line,
    errors: [{ scope: "sums", says: /E0425.*`x`/, stopsTests: true }],
  },
})

describe.skipIf(lacksProgram("cargo"))("cargo test", () => {
  keepsTheContract({
    ...shared("cargo test --lib"),
    runner: "cargo test",
    whole: {
      files: FILES,
      line: "cargo test -q --no-fail-fast -- --test-threads 1",
      outcomes: { ...OUTCOMES, "sums doc-tests > src/lib.rs - add": "failed" },
      faults: { ...FAULTS, "sums doc-tests > src/lib.rs - add": { message: /left: 2\n right: 3$/, line: 1 } },
    },
    narrowed: { line: "cargo test -- --skip live", only: picks, ran: ["sums src/lib.rs > adds"] },
    troubles: {
      ...notCompiling("cargo test"),
      "a binary that keeps the next from running": {
        files: { "tests/a.rs": RED, "tests/b.rs": "" },
        line: "cargo test",
        gap: /--no-fail-fast/,
      },
      "a crash": {
        files: { "tests/a.rs": "#[test] fn aborts() { std::process::abort() }" },
        line: "cargo test --no-fail-fast",
        errors: [{ scope: "tests/a.rs", says: "SIGABRT", stopsTests: true }],
        unaccounted: ["tests/a.rs > aborts"],
      },
    },
  })

  it("tells a workspace's crates apart, uses their own runner and harness, and builds nothing again", async () => {
    const test = `#[test] fn sees() { assert_eq!(std::env::var("BY").unwrap(), "own") }`
    const tree = write(scratch(), {
      "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"',
      "a/Cargo.toml": manifest("a"),
      "a/build.rs": 'fn main() { println!("cargo:rerun-if-env-changed=PATH") }',
      "a/tests/it.rs": test,
      "b/Cargo.toml": `${manifest("b")}[[test]]\nname = "it"\nharness = false`,
      "b/tests/it.rs": "fn main() { assert_eq!(std::env::args().count(), 1) }",
    })
    const line = `mkdir -p .cargo; printf '[target.%s]\\nrunner = "env BY=own"' $(rustc -vV | sed -n 's/host: //p') >.cargo/config.toml; cargo test`
    const outcomes = { "a tests/it.rs > sees": "passed", "b tests/it.rs > main": "passed" }
    expect(await observe({ tree, line })).toMatchObject({ outcomes, isWhole: true })
    expect((await observe({ tree, line: "cargo test" })).output).not.toContain("Compiling")
  })

  it.skipIf(lacksBun)("is observed through Bun, on a box that has no Node", async () => {
    const tree = write(scratch(), { ...CRATE, "tests/a.rs": RED })
    const seen = await observe({ tree, line: "cargo test --no-fail-fast", runtime: BUN })
    expect(seen).toMatchObject({ exitCode: 101, outcomes: { "tests/a.rs > a_red": "failed" }, isWhole: true })
  })

  it("doubts a binary in a folder that trees may share", async () => {
    const tree = write(scratch(), { ...CRATE, "tests/a.rs": "" })
    const env = { BOXSYNC_TREE: "baseline", CARGO_TARGET_DIR: scratch() }
    expect((await observe({ tree, line: "cargo test", env })).doubts).toEqual(["foreign-code"])
  })
})

describe.skipIf(lacksProgram("cargo") || lacksNewestCompiled())("nextest", () => {
  keepsTheContract({
    ...shared("cargo nextest run"),
    runner: "nextest",
    env: NEWEST_COMPILED,
    whole: {
      files: FILES,
      line: "cargo nextest run --no-fail-fast --retries 1 -j 1",
      outcomes: OUTCOMES,
      faults: FAULTS,
    },
    narrowed: { line: "cargo nextest run -E 'not test(live)'", only: picks, ran: ["sums src/lib.rs > adds"] },
    troubles: {
      ...notCompiling("cargo nextest run"),
      "a bail at a crash": {
        files: { "tests/a.rs": "#[test] fn aborts() { std::process::abort() }\n#[test] fn next() {}" },
        line: "cargo nextest run -j 1",
        gap: /--no-fail-fast/,
      },
    },
  })
})
