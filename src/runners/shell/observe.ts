// Runs one line in the real shell, and reports its parts.
import { posix } from "node:path"
import type { Variables } from "../runner.ts"
import { PART_VARIABLE } from "../settings.ts"
import { type Call, freeDescriptorsIn } from "./calls.ts"
import { doubtsAbout } from "./doubts.ts"
import { idOf } from "./family.ts"
import { type Invocation, MOST_LINE_BYTES } from "./invocation.ts"
import { OpenPart, type Surroundings } from "./open-part.ts"
import { packageAround, scriptOf, scriptsAfter } from "./packages.ts"
import { foundParts, type Place } from "./place.ts"
import { definesFunction, mayChangeState, type Plan, planOf, readsExitCode, wholePlan } from "./plan.ts"
import { isShell } from "./programs.ts"
import { type Exit, runWatched } from "./real-shell.ts"
import { addReports } from "./reports.ts"
import { rewritten, type Step } from "./rewrite.ts"
import { OBSERVING_SHELL } from "./runner.ts"
import type { Ended } from "./stops.ts"

const MOST_LOOK_MS = 500

const planFor = ({ shell, line }: Invocation): Plan => {
  if (!isShell(shell)) return wholePlan(line, false)
  const plan = planOf(line)
  const canRewrite = Buffer.byteLength(line) <= MOST_LINE_BYTES && freeDescriptorsIn(line) !== undefined
  return canRewrite
    ? plan
    : wholePlan(
        line,
        plan.isParsed,
        plan.parts.flatMap(({ commands }) => commands),
      )
}

export class Observer {
  private readonly plan: Plan
  private readonly steps: ReadonlyArray<Step & { readonly name: string }>
  private readonly here = process.cwd()
  private readonly ended: Array<Ended> = []
  private open: OpenPart | undefined
  private shellPid: number | undefined
  /** The exit code of the first failure that the line went on past. */
  private owed: number | undefined

  constructor(
    private readonly around: Surroundings,
    private readonly place: Place,
    private readonly invocation: Invocation,
  ) {
    const { settings, family, emit, clean } = around
    this.plan = planFor(invocation)
    const { parts } = this.plan
    const found = foundParts(place, this.callOf(place.script), parts, clean)
    // Whatever reads an exit code must get the true one.
    const goesOn = place.goesOn && !parts.some(readsExitCode)
    this.steps = found.map(({ part: id, name }, at) => {
      const part = parts[at] as Step["part"]
      const isSkipped =
        !mayChangeState(part) && !definesFunction(this.plan.line) && settings.skippedParts?.includes(id) === true
      return { part, id, name, isSkipped, mayGoOn: goesOn && !part.isTested && part.shape === "simple" }
    })
    emit(...found)
    if (place.parent !== undefined)
      family.tell(place.parent, { type: "began", pid: process.pid, folder: this.here, script: place.script })
  }

  /** `folder` is the command's. */
  async run(folder: string, env: Variables): Promise<Exit> {
    const { plan, steps, around } = this
    const { shell, options, operands } = this.invocation
    // One part needs no calls, and the shell may then give way to its program, as it would.
    const descriptors = steps.length > 1 ? freeDescriptorsIn(plan.line) : undefined
    const line = rewritten(plan, steps, `${folder}/${OBSERVING_SHELL}`, descriptors)
    if (descriptors === undefined) this.start(0, this.here)
    const timer = setInterval(() => this.open?.look(), Math.min(MOST_LOOK_MS, around.settings.idleSec * 250))
    const exit = await runWatched(
      [shell, ...options, "-c", line, ...operands],
      { ...env, [PART_VARIABLE]: steps[0]?.id },
      { folder: `${folder}/shell`, descriptors },
      {
        spawned: (pid) => {
          this.shellPid = pid
        },
        see: (stream, bytes) => this.open?.see(stream, bytes),
        answer: (call) => this.answer(call),
      },
    )
    clearInterval(timer)
    const wasOpen = this.open !== undefined
    const last = this.end(exit.code)
    return this.conclude(
      wasOpen && last !== undefined && last.exitCode !== exit.code ? { code: last.exitCode, signal: null } : exit,
    )
  }

  private callOf(script: string | undefined): string {
    const { settings, family, clean } = this.around
    const file = this.place.kind === "file" ? clean(this.invocation.operands[0] ?? "") : undefined
    const id = idOf(this.place.parent, posix.relative(settings.tree, this.here), script, file)
    return idOf(id, family.occurrenceOf(id))
  }

  private start(index: number, folder: string): void {
    const step = this.steps[index]
    this.open = step && new OpenPart(this.around, step, folder)
  }

  private end(seenCode: number): Ended | undefined {
    const ended = this.open?.end(seenCode, this.shellPid)
    this.open = undefined
    if (ended !== undefined) this.ended.push(ended)
    return ended
  }

  private answer({ moment, index, exitCode, stopsOnError, folder }: Call): number {
    // A part that ends its subshell, as `exit` does, is not heard of again. Its code is the next call's.
    const ended = this.end(exitCode)
    if (moment === "start") this.start(index, folder)
    if (moment === "start" || ended === undefined) return exitCode
    const stopsLine = ended.part.isChained || stopsOnError
    if (ended.exitCode === 0 || !ended.isByTests || !stopsLine || !this.steps[index]?.mayGoOn) return ended.exitCode
    this.owed ??= ended.exitCode
    return 0
  }

  /** Says what is left to say, and gives the way in which this shell exits. */
  private async conclude(exit: Exit): Promise<Exit> {
    const { around, place, plan, ended } = this
    const { heard, family, emit } = around
    const last = ended.at(-1)
    const wasEnded = last?.runs.some(({ neverExits }) => neverExits) === true
    const isSignalled = exit.signal !== null && !wasEnded
    const exitCode = isSignalled ? exit.code : (this.owed ?? exit.code)
    if (place.kind === "typed") await addReports(around, this.here, place.startedMs)
    heard.catchUp()
    const purpose = place.script ?? this.invocation.operands[0] ?? ""
    const course = {
      plan,
      exitCode,
      isUnproven: heard.runs.size === 0 && (place.kind === "typed" || /test/i.test(purpose)),
      hasResults: (id: string) => heard.runsWithin(id).length > 0,
    }
    for (const one of ended)
      emit(...doubtsAbout(one, course).map((doubt) => ({ type: "partDoubt" as const, part: one.id, ...doubt })))
    if (exitCode === 0) return exit

    const isByTests = !isSignalled && (exit.code === 0 || (last?.isByTests === true && last.exitCode === exit.code))
    const isHandedUp = isByTests && place.handsUp
    if (place.parent !== undefined) family.tell(place.parent, { type: "failed", exitCode, isByTests, isHandedUp })
    if (isHandedUp) return { code: 0, signal: null }
    this.listLeftOut()
    return exitCode === exit.code ? exit : { code: exitCode, signal: null }
  }

  /** The package manager will not start the scripts that were to follow, so their parts are found here. */
  private listLeftOut(): void {
    const { place, around } = this
    const owner = packageAround(this.here)
    for (const script of place.script === undefined ? [] : scriptsAfter(owner, place.script))
      around.emit(...foundParts(place, this.callOf(script), planOf(scriptOf(owner, script) ?? "").parts, around.clean))
  }
}
