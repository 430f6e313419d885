// What every probe promises, tried against the real runner. Each start of a runner has many things in it.
import { expect, it, vi } from "vitest"
import type { Fault } from "../../src/runners/events.ts"
import type { Variables } from "../../src/runners/runner.ts"
import type { Picked } from "../../src/runners/settings.ts"
import { type Content, scratch, write } from "../support/disk.ts"
import { accountOf, observe, runBare, startObserved } from "./observe.ts"

export interface Story {
  readonly files: Record<string, Content>
  /** For `sh -c`. */
  readonly line: string
}

export interface ExpectedError {
  readonly scope: string
  readonly says: string | RegExp
  readonly stopsTests?: boolean
}

export interface Fixture {
  readonly runner: string
  readonly env?: Variables
  /** Every story has these too. */
  readonly files?: Record<string, Content>
  /** Makes output the same from one run to the next, beyond its numbers and the order of its lines. */
  readonly steady?: (output: string) => string
  /** Passes, failures, skips, odd names, a retry and a nested runner, under a reporter of the user's. */
  readonly whole: Story & {
    /** Of every test, by entry. */
    readonly outcomes: Record<string, string>
    readonly faults: Record<string, Omit<Fault, "message"> & { readonly message: RegExp }>
  }
  /** Picks from the files of `whole`, with a filter of the user's that leaves out one of them. */
  readonly narrowed?: {
    readonly line: string
    readonly only: ReadonlyArray<Pick<Picked, "scope" | "name">>
    /** The entries that are not skipped. */
    readonly ran: ReadonlyArray<string>
  }
  /** Runs that fail outside their tests or do not get through them, by what happens in them. */
  readonly troubles: Record<
    string,
    Story & {
      /** All of them. */
      readonly errors?: ReadonlyArray<ExpectedError>
      readonly gap?: RegExp
      /** Some of them. */
      readonly unaccounted?: ReadonlyArray<string>
      readonly isWhole?: boolean
    }
  >
  /** A test that never ends. */
  readonly hang: Story & { readonly running: string }
}

export const keepsTheContract = (fixture: Fixture): void => {
  const { runner, env, whole, narrowed, steady = (output) => output } = fixture
  const commandOf = ({ files, line }: Story) => ({ tree: write(scratch(), { ...fixture.files, ...files }), line, env })

  /** Each run has a tree of its own, so that neither finds the other's caches. */
  const observeBesideBare = async (story: Story) => {
    const shown = (tree: string, { output, exitCode }: { output: string; exitCode: number }) => ({
      exitCode,
      lines: steady(output.replaceAll(tree, ""))
        .replace(/ ?\(?\d[\d.:]*(?: ?m?s\b)?\)?/g, "")
        .split("\n")
        .sort(),
    })
    const probed = commandOf(story)
    const bare = commandOf(story)
    const [seen, plain] = await Promise.all([observe(probed), runBare(bare)])
    expect(shown(probed.tree, seen)).toEqual(shown(bare.tree, plain))
    return seen
  }

  it("reports each test once, and leaves the output and the exit code as they are", async () => {
    const seen = await observeBesideBare(whole)
    expect(seen.outcomes, seen.output).toEqual(whole.outcomes)
    expect(seen).toMatchObject({ runners: [runner], errors: [], gaps: [], unaccounted: [], isWhole: true })
    for (const [entry, fault] of Object.entries(whole.faults))
      expect(seen.faults[entry]).toMatchObject({ ...fault, message: expect.stringMatching(fault.message) })
    for (const { message } of Object.values(seen.faults)) expect(message).not.toMatch(/\p{Cc}\[|^\s+at .*:\d+/mu)
  })

  if (narrowed !== undefined) {
    it("runs only the picked tests that the command would run", async () => {
      const command = commandOf({ ...whole, line: narrowed.line })
      const only = narrowed.only.map((pick) => ({ ...pick, runner, folder: command.tree }))
      const seen = await observe({ ...command, only })
      const ran = Object.keys(seen.outcomes).filter((entry) => !seen.outcomes[entry]?.startsWith("skipped"))
      expect(ran.sort(), seen.output).toEqual(narrowed.ran.toSorted())
      expect(seen).toMatchObject({ errors: [], gaps: [], unaccounted: [], isWhole: true })
    })

    it("succeeds when it is left with no test", async () => {
      const seen = await observe({ ...commandOf(whole), only: [] })
      expect(seen, seen.output).toMatchObject({ exitCode: 0, runners: [runner], isWhole: true })
      expect(seen.outcomes).toEqual({})
    })
  }

  for (const [what, { errors = [], gap, unaccounted = [], isWhole = false, ...story }] of Object.entries(
    fixture.troubles,
  ))
    it(`accounts for ${what}`, async () => {
      const seen = await observeBesideBare(story)
      const byScope = (one: { scope: string }, other: { scope: string }) => one.scope.localeCompare(other.scope)
      expect(seen.errors.toSorted(byScope), seen.output).toMatchObject(
        errors
          .toSorted(byScope)
          .map(({ says, ...error }) => ({ ...error, fault: { message: expect.stringMatching(says) } })),
      )
      if (gap !== undefined) expect(seen.gaps).toContainEqual(expect.stringMatching(gap))
      expect(seen).toMatchObject({ runners: [runner], isWhole, unaccounted: expect.arrayContaining([...unaccounted]) })
    })

  it("names the test that is running when it is killed", async () => {
    const { events, kill, result } = startObserved(commandOf(fixture.hang))
    try {
      await vi.waitFor(() => expect(accountOf(events()).running).toEqual([fixture.hang.running]), { timeout: 60_000 })
    } finally {
      kill()
      await result
    }
    expect(accountOf(events()).isFinished).toBe(false)
  })
}
