// What `check` would do. It takes a check's own first steps, so that the two cannot differ, and stops before set-up.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Box } from "../box/service.ts"
import type { DoctorRequest, DoctorResult } from "../domain/doctor.ts"
import type { Unworded } from "../domain/notes.ts"
import { shown } from "../domain/path.ts"
import { PROJECT_FILE } from "../domain/project.ts"
import { UNSHARDED } from "../domain/shard.ts"
import { distinct } from "../domain/text.ts"
import { checkBox } from "./boxes.ts"
import type { Checking } from "./check/clean-room.ts"
import { type OpenCheck, openCheck } from "./check/open.ts"
import { untestedProjects } from "./check/versions.ts"
import { foresee } from "./prepare/prepare.ts"
import { setupOf } from "./prepare/setup.ts"

type Findings = Omit<Unworded<DoctorResult>, "ok" | "id" | "kind">

const onlyFault = (fault: string): Findings => ({
  tools: [],
  steps: [],
  services: [],
  commands: [],
  staysHome: [],
  faults: [fault],
})

const faultsOf = ({ box, own, against }: OpenCheck): Array<string> =>
  Either.match(against, {
    onLeft: (why) => [`A failure could not be told from an old one. ${why}`],
    onRight: ({ change }) =>
      untestedProjects(box.plan, own, change).map(
        ({ ecosystem, dir }) =>
          `Nothing tells how the ${ecosystem} project in ${shown(dir)} is tested. Name its command under "checks" in ${PROJECT_FILE}.`,
      ),
  })

const examine = (request: DoctorRequest): Checking<Findings> =>
  Effect.gen(function* () {
    const open = yield* openCheck(request, {}, UNSHARDED)
    const { box, own, against, sync } = open
    const commands = own.commands.map(({ folder, cmd }) => ({ dir: shown(folder), cmd }))
    const setup = { ...setupOf(own.project, box.plan), commands: commands.map(({ cmd }) => cmd) }
    const folder = box.synced.own.opened.folder
    const { tools, steps } = yield* foresee({ ...box.call, folder, tree: "mine", isJustSynced: true }, setup)
    const change = Either.getOrUndefined(against)?.change
    const { facts, ignoredSettings } = own.snapshot.selection
    const staysHome = [...(yield* ignoredSettings), ...sync.skipped, ...facts.excluded]
    return {
      remotePath: sync.remotePath,
      base: change?.base.selection.facts.commitSha,
      changedFiles: change?.files.length,
      tools,
      steps,
      services: Object.keys(setup.services ?? {}),
      commands,
      staysHome: distinct(staysHome.map((path) => path.replace(/\/$/, ""))),
      faults: faultsOf(open),
      notes: sync.notes,
    }
  }).pipe(Effect.scoped)

/** With no test command, all else can still be told. */
const examineAnyway = (request: DoctorRequest): Checking<Findings> =>
  Effect.catchIf(
    examine(request),
    (error) => error._tag === "InvalidRequestError" && error.field === "cmd" && request.cmd === undefined,
    ({ message }) =>
      Effect.map(examine({ ...request, cmd: "true" }), (found) => ({
        ...found,
        commands: [],
        faults: [message, ...found.faults],
      })),
  )

/** It syncs dest, since the box tells its tools and installs from the files. A fault is a result, and not an error. */
export const doctor = (request: DoctorRequest): Checking<Unworded<DoctorResult>> =>
  Effect.gen(function* () {
    const { id, kind } = yield* (yield* Box).resolve(request.id)
    const found = yield* checkBox({ id }).pipe(
      Effect.flatMap(({ problem }) => (problem ? Effect.succeed(onlyFault(problem)) : examineAnyway(request))),
      Effect.catchAll(({ message }) => Effect.succeed(onlyFault(message))),
    )
    return { ok: found.faults.length === 0, id, kind, ...found }
  })
