/** How make and npm-run-all say that they stopped at a step. */
const STOPPED_AT_A_STEP = /^g?make(?:\[\d+\])?: \*\*\* |^ERROR: ".+" exited with /
const TEST_STEP = /^> (?:\S+@\S* )?(pretest|test)(?: |$)/
const FILTER = /(?<!\|)\| *(head|tail|[ef]?grep|rg|sed|awk|cut|wc|uniq)\b/

const hasAndSteps = (script: string): boolean =>
  script.split("&&").filter((step) => !/^[>$( ]*(?:cd|export|source|\.) /.test(step)).length > 1

/** What the shape of a command, and of the scripts that it ran, may keep from the comparison. */
export class Script {
  /** The program that the command's output is piped into, if that drops lines. */
  readonly filter: string | undefined
  /** The exit code may be that of something that came after the tests. */
  readonly mayHideExit: boolean
  private hasSteps: boolean
  private isInPretest = false

  constructor(cmd: string) {
    const unquoted = cmd.replace(/'[^']*'|"[^"]*"/g, "''").trim()
    this.filter = FILTER.exec(unquoted)?.[1]
    this.mayHideExit = /[|;\n]/.test(unquoted)
    this.hasSteps = hasAndSteps(cmd) || /\bset -e/.test(cmd)
  }

  read(line: string): void {
    // Package managers echo the name of a script, then its text.
    this.hasSteps ||= /^[>$] \S/.test(line) ? hasAndSteps(line) : STOPPED_AT_A_STEP.test(line)
    const step = TEST_STEP.exec(line)?.[1]
    if (step !== undefined) this.isInPretest = step === "pretest"
  }

  /** It has steps that run only if those before them pass. */
  get isChain(): boolean {
    return this.hasSteps || this.isInPretest
  }
}
