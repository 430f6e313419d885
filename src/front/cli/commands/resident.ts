import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { printable } from "../../../domain/text.ts"
import { residentFolder } from "../../resident/place.ts"
import { type Resident, residentsIn, stopResidents } from "../../resident/records.ts"
import { type Command, command, Json } from "../command.ts"
import type { Style } from "../style.ts"

const NONE = "No resident process is running."

const residentText = ({ pid, boxsync, startedAt, checkouts }: Resident, style: Style): Array<string> => {
  const minutes = Math.floor((Date.now() - Date.parse(startedAt)) / 60_000)
  return [
    `Resident process ${style.bold(String(pid))} is running: boxsync ${printable(boxsync)}, for ${minutes} min.`,
    ...checkouts.map((folder) => `  ${printable(folder)}`),
  ]
}

export const statusCommand: Command = command({
  summary: "Show the process that keeps commands warm.",
  details:
    "sync, exec, run, check and pull start it, and it ends after 15 idle minutes. This lists the checkouts that it keeps warm, and exits with 1 if none runs.",
  input: Schema.Struct({ json: Json }),
  examples: [["See whether one runs", "boxsync resident status"]],
  run: (_, output) =>
    Effect.sync(() => {
      const residents = residentsIn(residentFolder(output.invocation.env))
      const running = residents.length > 0
      output.result({ running, pid: residents[0]?.pid, residents }, (style) =>
        running ? residents.flatMap((resident) => residentText(resident, style)) : [NONE],
      )
      return running ? 0 : 1
    }),
})

export const stopCommand: Command = command({
  summary: "End that process, and the commands that it runs.",
  details: "The next command starts another, unless BOXSYNC_RESIDENT is 0.",
  input: Schema.Struct({ json: Json }),
  examples: [["Close all connections to boxes", "boxsync resident stop"]],
  run: (_, output) =>
    Effect.promise(async () => {
      const stopped = (await stopResidents(residentFolder(output.invocation.env))).map(({ pid }) => pid)
      output.result({ ok: true, stopped }, () =>
        stopped.length > 0 ? stopped.map((pid) => `Stopped resident process ${pid}.`) : [NONE],
      )
      return 0
    }),
})
