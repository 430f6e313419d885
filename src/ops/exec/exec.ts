import * as Effect from "effect/Effect"
import type { Link, LinkError } from "../../box/link.ts"
import { pathOnBox } from "../../box/path.ts"
import { Box, type BoxRef } from "../../box/service.ts"
import { withProgress } from "../../box/ticker.ts"
import { type SyncNews, withSyncNews } from "../../box/unsynced.ts"
import type { BoxError, InvalidRequestError } from "../../domain/errors.ts"
import { DEFAULT_TIMEOUT_SEC, ExecRequest, type ExecResult } from "../../domain/exec.ts"
import { shown, under } from "../../domain/path.ts"
import type { Progress } from "../../domain/progress.ts"
import { decodeRequest } from "../../domain/schema.ts"
import { type Terms, termsOf } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import { type Compared, type RunIn, runInBoth } from "./baseline.ts"
import { type Command, runCommand } from "./command.ts"
import { bounded } from "./excerpt.ts"
import type { ExecOptions, Start } from "./options.ts"

export type { ExecOptions }

export type ExecError = InvalidRequestError | BoxError

const commandOf = (
  link: Link,
  request: ExecRequest,
  options: ExecOptions,
  terms: Terms,
): Effect.Effect<Command, LinkError> =>
  Effect.map(pathOnBox(link.hello, "cwd", request.cwd ?? options.preferredCwd ?? ".", terms), (cwd) => ({
    cwd,
    orRoot: request.cwd === undefined,
    cmd: request.cmd,
    env: Object.entries(request.env ?? {}),
    timeoutSec: request.timeoutSec ?? (options.noDefaultTimeout ? undefined : DEFAULT_TIMEOUT_SEC),
  }))

const runnerOn =
  (box: BoxRef, link: Link, options: ExecOptions): RunIn =>
  (tree, command, read) =>
    runCommand(link, command, {
      onStart: (cwd) =>
        options.onStart?.({ tree, box: box.id, cwd: shown(cwd), remotePath: under(link.hello.root, cwd) }),
      onOutput: (stream, bytes) => {
        read?.(stream, bytes)
        return options.onOutput?.({ tree, stream, bytes })
      },
    })

const report = (
  request: ExecRequest,
  command: Command,
  { outcome, comparison }: Compared,
  news: SyncNews,
  terms: Terms,
): ExecResult => {
  const timeoutNote = `The command was ended after ${command.timeoutSec} s. Raise ${terms.field("timeoutSec")} if it needs longer. A server should be started in the background, with a final &.`
  const { notes: cautions = [], ...lists } = comparison ?? {}
  const notes = [...news.notes, ...(outcome.timedOut ? [timeoutNote] : []), ...cautions]
  return {
    ok: outcome.exitCode === 0,
    exitCode: outcome.exitCode,
    cwd: shown(outcome.cwd),
    ...(request.note !== undefined && { note: request.note }),
    ...bounded(outcome.output.stdout, outcome.output.stderr),
    durationMs: outcome.durationMs,
    timedOut: outcome.timedOut,
    ...lists,
    ...(notes.length > 0 && { notes }),
    ...(news.warning !== undefined && { warning: news.warning }),
  }
}

const execute = (
  request: ExecRequest,
  options: ExecOptions,
  terms: Terms,
): Effect.Effect<ExecResult, ExecError, Box | Fs> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    const link = yield* boxes.connect(box, options.purpose ?? "exec")
    const command = yield* commandOf(link, request, options, terms)
    const runIn = runnerOn(box, link, options)
    const ran = request.baseline
      ? runInBoth(box, link, command, runIn, terms)
      : Effect.map(runIn("mine", command), (outcome): Compared => ({ outcome }))
    return yield* withSyncNews(box, (news) =>
      Effect.map(ran, (compared) => report(request, command, compared, news, terms)),
    )
  }).pipe(Effect.scoped)

const progressOf = ({ tree }: Start, note: string | undefined): (() => Progress) => {
  const startedAt = performance.now()
  const what = `running${note ? ` "${note}"` : ""}${tree === "baseline" ? " in the baseline" : ""}`
  return () => ({ phase: "running", message: `${what} for ${Math.round((performance.now() - startedAt) / 1000)} s` })
}

/** Runs a command on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec = (input: ExecRequest, options: ExecOptions = {}): Effect.Effect<ExecResult, ExecError, Box | Fs> =>
  Effect.gen(function* () {
    const terms = termsOf(options.voice)
    const request = yield* decodeRequest(ExecRequest, input, terms)
    let progress = (): Progress => ({ phase: "connecting", message: "connecting" })
    const onStart = (start: Start): void => {
      progress = progressOf(start, request.note)
      options.onStart?.(start)
    }
    return yield* withProgress(() => progress(), options)(execute(request, { ...options, onStart }, terms))
  })
