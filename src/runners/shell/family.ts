// How the shells of one command find each other, and what they tell each other, through files in its folder.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { appendFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import { processInfo } from "../../fs/processes.ts"
import type { Words } from "./programs.ts"

const MOST_ANCESTORS = 64

/** What a shell says of the part that it is running. */
export interface Running {
  readonly part: string
  /** It takes a failure from the scripts below it, which may then exit with 0. */
  readonly collects: boolean
}

/** What a shell tells the part that started it. */
export type Note =
  | { readonly type: "began"; readonly pid: number; readonly folder: string; readonly script: string | undefined }
  /** `isByTests`: all that failed in it ran to its end, and failed by its tests or diagnostics. */
  | { readonly type: "failed"; readonly exitCode: number; readonly isByTests: boolean; readonly isHandedUp: boolean }

/** When a part ran, for the shell that will ask who wrote a JUnit report. */
export interface Span {
  readonly part: string
  readonly fromMs: number
  readonly toMs: number
  /** A `reporter` is known to write reports. `other` is a chore, or a part that has parts of its own. */
  readonly role: "reporter" | "heard" | "unheard" | "other"
  /** Why its reports may lack tests, in words that follow "because". */
  readonly gaps: ReadonlyArray<string>
}

export interface Ancestor {
  readonly pid: number
  readonly words: Words
}

const describe = (pid: number): { readonly parent: number; readonly words: Words } | undefined =>
  quietly(() => {
    if (process.platform === "linux") {
      // A program that sets its title, as npm does, has all of it in its first word.
      const [first = "", ...rest] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").filter(Boolean)
      return { parent: processInfo(pid)?.parent ?? 0, words: rest.length === 0 ? first.split(" ") : [first, ...rest] }
    }
    const shown = execFileSync("/bin/ps", ["-o", "ppid=,args=", "-p", String(pid)], { encoding: "utf8" })
    const [parent, ...words] = shown.trim().split(/\s+/)
    return { parent: Number(parent), words }
  })

/** The process and those above it, innermost first. */
export function* lineageOf(first: number): Generator<Ancestor> {
  let pid = first
  for (let count = 0; pid > 1 && count < MOST_ANCESTORS; count++) {
    const found = describe(pid)
    if (found === undefined) return
    yield { pid, words: found.words }
    pid = found.parent
  }
}

export const idOf = (...names: ReadonlyArray<unknown>): string =>
  createHash("sha256").update(JSON.stringify(names)).digest("hex").slice(0, 16)

const linesIn = <Line>(file: string): Array<Line> =>
  (quietly(() => readFileSync(file, "utf8")) ?? "").split("\n").flatMap((line) => quietly(() => JSON.parse(line)) ?? [])

/** The folder is gone once the command is over, while a script in the background may still be running. */
export class Family {
  constructor(private readonly folder: string) {}

  /** The nearest shell above this process, and the processes below its real shell. Turborepo lets no variable tell it. */
  above(): { readonly pid: number; readonly running: Running; readonly between: ReadonlyArray<Ancestor> } | undefined {
    const between: Array<Ancestor> = []
    for (const ancestor of lineageOf(process.ppid)) {
      const [running] = linesIn<Running>(`${this.folder}/running-${ancestor.pid}`)
      if (running !== undefined) return { pid: ancestor.pid, running, between: between.slice(0, -1) }
      between.push(ancestor)
    }
    return undefined
  }

  /** To be said before the part can start anything. Gives the time by the clock that stamps files, which lags. */
  announce(running: Running): number {
    const file = `${this.folder}/running-${process.pid}`
    quietly(() => writeFileSync(file, JSON.stringify(running)))
    return quietly(() => statSync(file).mtimeMs) ?? Date.now()
  }

  /** Whether the shell that wrote this note has more to report. */
  isUnfinished(note: Note): boolean {
    return note.type === "began" && existsSync(`${this.folder}/running-${note.pid}`)
  }

  leave(): void {
    rmSync(`${this.folder}/running-${process.pid}`, { force: true })
  }

  /** How many shells have asked with this id before. */
  occurrenceOf(id: string): number {
    for (let count = 0; ; count++) {
      const file = `${this.folder}/call-${id}-${count}`
      try {
        writeFileSync(file, "", { flag: "wx" })
        return count
      } catch {
        if (!existsSync(file)) return count
      }
    }
  }

  tell(part: string, note: Note): void {
    quietly(() => appendFileSync(`${this.folder}/notes-${part}`, `${JSON.stringify(note)}\n`))
  }

  notesTo(part: string): Array<Note> {
    return linesIn(`${this.folder}/notes-${part}`)
  }

  addSpan(span: Span): void {
    quietly(() => appendFileSync(`${this.folder}/spans`, `${JSON.stringify(span)}\n`))
  }

  /** In the order in which their parts ended. */
  spans(): Array<Span> {
    return linesIn(`${this.folder}/spans`)
  }
}
