import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type InvalidRequestError, refuse } from "../../../domain/errors.ts"
import { ExecRequest } from "../../../domain/exec.ts"
import { backgroundFields } from "../../../domain/jobs.ts"
import { portsToForward } from "../../../domain/ports.ts"
import { field, optional, Positive, Strings } from "../../../domain/schema.ts"
import { shellLine } from "../../../domain/text.ts"
import type { CallOptions } from "../../operations/call.ts"
import type { Output } from "../output.ts"
import { rootText, startText } from "../render/exec.ts"
import { notForwardedText, portsText } from "../render/parts.ts"
import { inTerminal } from "../terminal.ts"

export const CMD_DESCRIPTION = "The command. One word is a shell line. Several are an argv, each passed as typed."

const Assignment = Schema.String.pipe(Schema.filter((text) => text.includes("=") || "must look like NAME=VALUE"))

/** A command's fields as they are typed. */
export const commandFields = {
  cmd: field(Strings, CMD_DESCRIPTION),
  shell: ExecRequest.fields.shell,
  env: optional(Schema.Array(Assignment), "A variable to add to the command's environment."),
  timeoutSec: optional(Positive, "End the command after this many seconds. There is no limit by default."),
  ports: portsToForward,
}

/** For a command that runs once, and not under `watch`. */
export const onceFields = {
  stdin: optional(Schema.Boolean, "Pass this process's input on to the command. Without it the command has none."),
  report: ExecRequest.fields.report,
  tty: optional(Schema.Boolean, "Give the command a terminal, with raw keys, Ctrl-C and resizing. It implies -i."),
  ...backgroundFields,
}

export const inputOptions = (stdin: boolean | undefined, output: Output): CallOptions =>
  stdin ? { input: output.invocation.stdin } : {}

type InputFlags = Pick<Schema.Struct.Type<typeof onceFields>, "stdin" | "tty" | "background"> & {
  readonly baseline?: unknown
}

/** Makes a call whose command gets this process's input, or its terminal, if the flags say so. */
export const withInput = <A, E, R>(
  flags: InputFlags,
  output: Output,
  options: CallOptions,
  call: (options: CallOptions) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | InvalidRequestError, R> => {
  if (!flags.tty) return call({ ...options, ...inputOptions(flags.stdin, output) })
  const other = (["background", "baseline"] as const).find((name) => flags[name])
  return other === undefined
    ? inTerminal(output, options, call)
    : refuse("tty", `--tty is for one run that you sit in front of, so it cannot go with --${other}.`)
}

/** The request's `setup`, as two switches. */
export const setupFlags = {
  setup: optional(Schema.Boolean, "Where boxsync.json has no steps, install what the manifests call for."),
  noSetup: optional(Schema.Boolean, "Run no set-up step, and start no service."),
}

export const withSetup = <A extends Schema.Struct.Type<typeof setupFlags>>({
  noSetup,
  ...input
}: A): Omit<A, "noSetup"> => (noSetup === undefined ? input : { ...input, setup: false })

export const lineOf = (words: ReadonlyArray<string>): string => (words.length === 1 ? words.join("") : shellLine(words))

export const variablesOf = (assignments: ReadonlyArray<string> | undefined): ExecRequest["env"] =>
  assignments && Object.fromEntries(assignments.map((text) => text.split(/=(.*)/s, 2)))

export const forwardOptions = (output: Output): Pick<CallOptions, "onForwarded" | "onNotForwarded"> => ({
  onForwarded: (ports) => output.remark((style) => portsText(ports, output.box ?? "", style)),
  onNotForwarded: (pair, why) => output.remark((style) => notForwardedText(pair, why, style)),
})

/** Shows a command's output as it comes. With `--json` the result holds it. */
export const liveOptions = (output: Output, preferredCwd?: string): CallOptions => ({
  ...output.call,
  ...forwardOptions(output),
  noDefaultTimeout: true,
  isLastCall: true,
  preferredCwd,
  onStart: (start) => output.remark((style) => [...startText(start, style), ...rootText(start, preferredCwd, style)]),
  // The baseline's run is only a yardstick: its output would bury the user's own.
  onOutput: ({ tree, stream, bytes, step }, box) =>
    output.isJson || tree !== "mine" ? undefined : output.relay(step === undefined ? stream : "stderr", bytes, box),
})
