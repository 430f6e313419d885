// Docker or Podman, and which of them has each box.
import { readdirSync, readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Caller } from "../../domain/caller.ts"
import type { BoxError } from "../../domain/errors.ts"
import { keyOf, quietly, removeAll, writeWhole } from "../../fs/disk.ts"
import { findHome } from "../../fs/home.ts"
import { runProgram } from "../../fs/platform.ts"
import { idOfMade, type MadeAddress } from "../address.ts"
import { MOST_SAID } from "../pipe.ts"
import { programEnv } from "../program.ts"
import { notStarted } from "../start.ts"

const ENGINES = ["docker", "podman"] as const
export type Engine = (typeof ENGINES)[number]

const ANSWER_SEC = 120
/** These take as long as they need. */
const UNHURRIED = ["pull", "build"]

/** Gives what the engine printed. A failure has the end of its complaint, and then `cure`. */
export const ask = (
  engine: Engine,
  words: ReadonlyArray<string>,
  cure = `Start the engine, and check that ${engine} ps works.`,
): Effect.Effect<string, BoxError, Caller> =>
  Effect.gen(function* () {
    const what = `${engine} ${words[0]}`
    const { exitCode, stdout, stderr } = yield* runProgram([engine, ...words], yield* programEnv).pipe(
      Effect.mapError(() => notStarted(`The program ${engine} is not on the PATH`, "")),
      Effect.timeoutFail({
        duration: UNHURRIED.includes(words[0] ?? "") ? Number.POSITIVE_INFINITY : ANSWER_SEC * 1000,
        onTimeout: () => notStarted(`${what} gave no answer in ${ANSWER_SEC} s`, "", cure),
      }),
    )
    if (exitCode === 0) return stdout.trim()
    return yield* notStarted(`${what} failed`, (stdout + stderr).trim().slice(-MOST_SAID), cure)
  })

const firstEngine: Effect.Effect<Engine, BoxError, Caller> = Effect.gen(function* () {
  const { BOXSYNC_ENGINE } = (yield* Caller).env
  const candidates = ENGINES.filter((engine) => !BOXSYNC_ENGINE || engine === BOXSYNC_ENGINE)
  const answering = (engine: Engine): Effect.Effect<Engine, BoxError, Caller> =>
    Effect.as(ask(engine, ["ps", "--quiet"]), engine)
  return yield* Effect.mapError(Effect.validateFirst(candidates, answering), (faults) => {
    const said = faults.map(({ message }) => message).join("\n") || "BOXSYNC_ENGINE must be docker or podman."
    return notStarted("This box needs Docker or Podman", said, "Install one, as with: sudo apt install podman")
  })
})

/** A box that has been used. Its volume is with one engine, so it stays with that. */
const Made = Schema.Struct({ version: Schema.Literal(1), id: Schema.String, engine: Schema.Literal(...ENGINES) })

export interface ContainerBox {
  /** Of its volume, and the start of its container's. Two users of one engine get different ones. */
  readonly name: string
  readonly id: string
  readonly engine: Engine
}

const recordsFolder = Effect.map(Caller, ({ env }) => `${findHome(env).data}/containers`)

const readRecord = (folder: string, name: string): ContainerBox | undefined =>
  quietly(() => ({
    name,
    ...Schema.decodeSync(Schema.parseJson(Made))(readFileSync(`${folder}/${name}`, "utf8").trim()),
  }))

export const usedBoxes: Effect.Effect<Array<ContainerBox>, never, Caller> = Effect.map(recordsFolder, (folder) =>
  (quietly(() => readdirSync(folder)) ?? []).flatMap((name) => readRecord(folder, name) ?? []),
)

export const containerBox = (address: MadeAddress): Effect.Effect<ContainerBox, BoxError, Caller> =>
  Effect.gen(function* () {
    const folder = yield* recordsFolder
    const id = idOfMade(address)
    const name = `boxsync-${keyOf(folder, id).slice(0, 12)}`
    return readRecord(folder, name) ?? { name, id, engine: yield* firstEngine }
  })

/** Without its record a box still works, and is only missing from the list. */
export const remember = ({ name, id, engine }: ContainerBox): Effect.Effect<void, never, Caller> =>
  Effect.map(recordsFolder, (folder) =>
    quietly(() => writeWhole(`${folder}/${name}`, JSON.stringify(Made.make({ version: 1, id, engine })))),
  )

export const forget = ({ name }: ContainerBox): Effect.Effect<void, never, Caller> =>
  Effect.map(recordsFolder, (folder) => quietly(() => removeAll(`${folder}/${name}`)))
