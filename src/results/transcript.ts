import type { StreamName } from "../domain/events.ts"
import { type Failure, Findings, type Origin, type Recogniser } from "./findings.ts"
import { LineSplitter } from "./lines.ts"
import { LooseLines } from "./loose-lines.ts"
import { asShown } from "./normalise.ts"
import { cargo } from "./runners/cargo.ts"
import { go } from "./runners/go.ts"
import { jest } from "./runners/jest.ts"
import { nodeSpec } from "./runners/node-spec.ts"
import { pytest } from "./runners/pytest.ts"
import { tap } from "./runners/tap.ts"
import { tsc } from "./runners/tsc.ts"
import { vitest } from "./runners/vitest.ts"
import { Script } from "./script.ts"
import { Workspaces } from "./workspaces.ts"

/** All of them read every run, since one command may call several runners. */
const RECOGNISERS: ReadonlyArray<Recogniser> = [vitest, jest, tap, nodeSpec, pytest, go, cargo, tsc]
const STREAMS: ReadonlyArray<StreamName> = ["stdout", "stderr"]

/** A failure under the name that results show. */
export interface Named extends Omit<Failure, "origin"> {
  readonly runner: string
}

/** What one run's output said, in bounded memory. */
export interface Transcript {
  /** By runner, for each that showed itself. */
  readonly findings: ReadonlyMap<string, Findings>
  readonly failures: ReadonlyArray<Named>
  readonly lines: LooseLines
  readonly script: Script
}

export interface Transcriber {
  readonly add: (stream: StreamName, bytes: Buffer) => void
  readonly end: () => Transcript
}

/** The readers for the lines with one prefix. */
interface Speaker {
  /** Of the last line on each stream. */
  readonly origins: Partial<Record<StreamName, Origin>>
  readonly readers: ReadonlyArray<ReturnType<Recogniser["read"]>>
}

export const transcriber = (cmd: string, clean: (line: string) => string): Transcriber => {
  const [lines, workspaces, script] = [new LooseLines(), new Workspaces(), new Script(cmd)]
  const runners = RECOGNISERS.map((recogniser) => ({ ...recogniser, findings: new Findings() }))
  const speakers = new Map<string, Speaker>()

  const attribute = (origin: Origin): void => {
    for (const { findings } of runners) findings.origin = origin
  }

  const readLine = (stream: StreamName, raw: string): void => {
    const line = clean(asShown(raw))
    lines.add(line)
    const { text, prefix, origin } = workspaces.place(stream, line)
    script.read(text)
    const speaker: Speaker = speakers.get(prefix) ?? {
      origins: {},
      readers: runners.map(({ read, findings }) => read(findings)),
    }
    speakers.set(prefix, speaker)
    speaker.origins[stream] = origin
    attribute(origin)
    for (const readers of speaker.readers) readers[stream].line(text)
  }

  const splitters = {
    stdout: new LineSplitter((raw) => readLine("stdout", raw)),
    stderr: new LineSplitter((raw) => readLine("stderr", raw)),
  }

  const end = (): Transcript => {
    for (const stream of STREAMS) splitters[stream].end()
    for (const { origins, readers } of speakers.values())
      for (const stream of STREAMS) {
        const origin = origins[stream] ?? origins.stdout
        if (origin !== undefined) attribute(origin)
        for (const reader of readers) reader[stream].end?.()
      }
    const seen = runners.filter(({ findings }) => findings.testsRan || findings.failures.length > 0)
    for (const { runner, findings } of seen) {
      if (findings.counted > findings.failures.length)
        findings.skipped(`only ${findings.failures.length} of ${runner}'s ${findings.counted} failures could be read`)
      if (workspaces.stoppedBecause !== undefined) findings.skipped(workspaces.stoppedBecause)
    }
    const failures = seen.flatMap(({ runner, findings }) =>
      findings.failures.map(({ origin, name, ...rest }) => ({
        ...rest,
        runner,
        name: workspaces.labelOf(origin) + name,
      })),
    )
    return {
      findings: new Map(seen.map(({ runner, findings }) => [runner, findings])),
      failures,
      lines,
      script,
    }
  }
  return { add: (stream, bytes) => splitters[stream].add(bytes), end }
}
