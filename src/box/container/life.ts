// A container's start and end. The engine gives a name to one container only, and that is all the locking there is.
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type Caller, enterStage } from "../../domain/caller.ts"
import type { BoxError } from "../../domain/errors.ts"
import { keyOf } from "../../fs/disk.ts"
import { USE_VARIABLE } from "../../wire/install.ts"
import { idOfMade, MADE_ROOT, type MadeAddress } from "../address.ts"
import { type Definition, definitionOf } from "./definition.ts"
import { ask, type ContainerBox, containerBox, forget, remember, usedBoxes } from "./engine.ts"

type Asking<A> = Effect.Effect<A, BoxError, Caller>

const LABEL = "boxsync.box"
const USE_FILE = "/dev/shm/boxsync-use"
const USUAL_IDLE_SEC = 3600
const LOOKS_WHILE_IDLE = 60

/** The container's first process. It ends once the agent has not written to the file for `$1` seconds, and looks every `$2`. */
const UNTIL_IDLE = `trap exit TERM; idle=0
while [ $idle -lt $1 ]; do
  sleep $2 & wait $!
  idle=$((idle + $2))
  if [ -s ${USE_FILE} ]; then idle=0; : >${USE_FILE}; fi
done`

/** A new volume is root's, and an old one may be that of another image's user. */
const HAND_OVER = `owner=$(stat -c %u:%g /proc/1) && { [ $owner = $(stat -c %u:%g ${MADE_ROOT}) ] || chown -hR $owner ${MADE_ROOT}; }`

/** For a step that another caller may be taking at the same moment. */
const PATIENTLY = Schedule.intersect(Schedule.exponential(100), Schedule.recurs(6))

interface Container {
  readonly id: string
  readonly name: string
  readonly state: string
}

const containersOf = ({ engine, name }: ContainerBox): Asking<Array<Container>> =>
  Effect.map(
    ask(engine, ["ps", "--all", `--filter=label=${LABEL}=${name}`, "--format={{.ID}} {{.Names}} {{.State}}"]),
    (text) =>
      [...text.matchAll(/^(\S+) (\S+) (\S+)/gm)].map(([, id = "", name = "", state = ""]) => ({ id, name, state })),
  )

const isRunning = ({ state }: Container): boolean => state === "running"

/** What the container is made from right now. Nothing for an image that is yet to be pulled. */
export const versionOf = ({ engine }: ContainerBox, { source }: Definition): Effect.Effect<unknown, never, Caller> =>
  typeof source === "string"
    ? Effect.orElseSucceed(ask(engine, ["image", "inspect", "--format={{.Id}}", source]), () => undefined)
    : Effect.succeed(source)

const pull = ({ engine }: ContainerBox, image: string): Asking<unknown> =>
  Effect.andThen(
    enterStage(`Pulling ${image}`),
    ask(engine, ["pull", image], `Check the name and your login: ${engine} pull ${image}`),
  )

/** The engine's cache makes a build quick when nothing has changed. */
const imageFor = ({ engine, name }: ContainerBox, { source }: Definition): Asking<string> =>
  typeof source === "string"
    ? Effect.succeed(source)
    : enterStage("Building the dev container").pipe(
        Effect.andThen(ask(engine, ["build", `--tag=${name}`, ...source.words], "Mend the Dockerfile.")),
        Effect.as(name),
      )

const run = (box: ContainerBox, name: string, image: string, { env, user }: Definition): Asking<unknown> =>
  Effect.gen(function* () {
    const idleSec = yield* Config.integer("BOXSYNC_CONTAINER_IDLE_SEC").pipe(
      Effect.filterOrFail((seconds) => seconds > 0),
      Effect.orElseSucceed(() => USUAL_IDLE_SEC),
    )
    const words = [
      ...["run", "--detach", "--rm", `--name=${name}`, `--label=${LABEL}=${box.name}`, "--pull=never"],
      ...[`--volume=${box.name}:${MADE_ROOT}:nocopy`, "--no-healthcheck", "--stop-signal=TERM", "--entrypoint=sh"],
      ...[...env, `${USE_VARIABLE}=${USE_FILE}`].map((pair) => `--env=${pair}`),
      ...(user === undefined ? [] : [`--user=${user}`]),
      ...[image, "-c", UNTIL_IDLE, "boxsync", `${idleSec}`, `${Math.ceil(idleSec / LOOKS_WHILE_IDLE)}`],
    ]
    yield* ask(box.engine, words, "A box needs an image with sh and sleep.")
  })

const isRace = ({ message }: BoxError): boolean =>
  /already (in use|exists|in progress)|no such container|no container with|improper|removal/i.test(message)

/** Gives the name of the box's running container. One of an earlier image is ended. */
export const ensureRunning = (box: ContainerBox, definition: Definition): Asking<string> =>
  Effect.gen(function* () {
    const { source, env, user } = definition
    const version = yield* Effect.filterOrElse(
      versionOf(box, definition),
      (found) => found !== undefined,
      () => Effect.andThen(pull(box, source as string), versionOf(box, definition)),
    )
    const name = `${box.name}-${keyOf(version, env, user).slice(0, 8)}`
    const image = yield* Effect.cached(imageFor(box, definition))
    yield* remember(box)
    const start = Effect.gen(function* () {
      const all = yield* containersOf(box)
      const own = all.find(
        (container) => container.name === name && /^(running|created|init|paused)/.test(container.state),
      )
      if (own !== undefined && isRunning(own)) return
      if (own !== undefined) return yield* ask(box.engine, ["start", own.id])
      // The old one stays if the new one cannot be built.
      const built = yield* image
      if (all.length > 0) yield* ask(box.engine, ["rm", "--force", ...all.map(({ id }) => id)])
      yield* run(box, name, built, definition)
    })
    yield* Effect.retry(start, { while: isRace, schedule: PATIENTLY })
    yield* Effect.ignore(ask(box.engine, ["exec", "--user=0", name, "sh", "-c", HAND_OVER]))
    return name
  })

const endContainers = (box: ContainerBox): Asking<boolean> =>
  Effect.gen(function* () {
    const all = yield* containersOf(box)
    if (all.length > 0) yield* ask(box.engine, ["rm", "--force", ...all.map(({ id }) => id)])
    return all.some(isRunning)
  }).pipe(Effect.retry({ while: isRace, schedule: PATIENTLY }))

export const stopContainer = (address: MadeAddress): Asking<boolean> =>
  Effect.flatMap(containerBox(address), endContainers)

export const removeContainer = (address: MadeAddress): Asking<string> =>
  Effect.gen(function* () {
    const box = yield* containerBox(address)
    yield* endContainers(box)
    yield* ask(box.engine, ["volume", "rm", "--force", box.name])
    if (address.kind === "devcontainer") yield* Effect.ignore(ask(box.engine, ["image", "rm", box.name]))
    yield* forget(box)
    return box.name
  })

export const usedIds: Effect.Effect<Array<string>, never, Caller> = Effect.map(usedBoxes, (boxes) =>
  boxes.map(({ id }) => id).sort(),
)

export const leftOutOf = (address: MadeAddress): Effect.Effect<ReadonlyArray<string>> =>
  Effect.match(definitionOf(address), { onFailure: () => [], onSuccess: ({ leftOut }) => leftOut })

export const runsNow = (address: MadeAddress): Effect.Effect<boolean, never, Caller> =>
  Effect.gen(function* () {
    const box = (yield* usedBoxes).find((one) => one.id === idOfMade(address))
    return box !== undefined && (yield* containersOf(box)).some(isRunning)
  }).pipe(Effect.orElseSucceed(() => false))
