import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { addressOfEntry } from "../box/entry.ts"
import { type Link, type LinkError, unwritableRoot } from "../box/link.ts"
import { type Boxes, changeBoxes, listFileOf, readBoxes } from "../box/list.ts"
import { brokenEntry, faultOfName, LOCAL } from "../box/resolve.ts"
import { Box } from "../box/service.ts"
import {
  AddBoxRequest,
  type BoxChange,
  type BoxList,
  CheckBoxRequest,
  type CheckBoxResult,
  RemoveBoxRequest,
} from "../domain/boxes.ts"
import { BoxError, type FsError, InvalidRequestError } from "../domain/errors.ts"
import type { CallOptions } from "../domain/progress.ts"
import { decodeRequest } from "../domain/schema.ts"
import { someOf, toMB } from "../domain/text.ts"
import { termsOf } from "../domain/voice.ts"
import { Fs } from "../fs/service.ts"
import { Checked, Ping } from "../wire/check-messages.ts"

const PINGS = 5
const CHECK_SECONDS = 30

const badName = (message: string): InvalidRequestError => new InvalidRequestError({ field: "name", message })

const change = (
  name: string,
  edit: (boxes: Boxes) => Effect.Effect<Boxes, InvalidRequestError>,
): Effect.Effect<BoxChange, InvalidRequestError | FsError, Fs> =>
  Effect.flatMap(Fs, ({ home }) => {
    const file = listFileOf(home)
    return Effect.as(changeBoxes(file, edit), { ok: true, id: name, file } as const)
  })

/** Names a box. It does not connect: `checkBox` does. Adding the same entry again changes nothing. */
export const addBox = (
  request: AddBoxRequest,
  options: CallOptions = {},
): Effect.Effect<BoxChange, InvalidRequestError | FsError, Fs> =>
  Effect.gen(function* () {
    const terms = termsOf(options.voice)
    const { name, ...given } = yield* decodeRequest(AddBoxRequest, request, terms)
    const fault = faultOfName(name)
    if (fault !== undefined) return yield* badName(fault)
    const entry = { ...given, allowHttp: given.allowHttp || undefined }
    yield* addressOfEntry(entry, terms)
    return yield* change(name, (boxes) =>
      boxes.has(name) && JSON.stringify(boxes.get(name)) !== JSON.stringify(entry)
        ? badName(`A box named ${name} exists. Pick another name, or first run: boxsync box remove ${name}`)
        : Effect.succeed(new Map(boxes).set(name, entry)),
    )
  })

/** Forgets a name. Nothing on the box is touched. */
export const removeBox = (
  request: RemoveBoxRequest,
  options: CallOptions = {},
): Effect.Effect<BoxChange, InvalidRequestError | FsError, Fs> =>
  Effect.flatMap(decodeRequest(RemoveBoxRequest, request, termsOf(options.voice)), ({ name }) =>
    change(name, (boxes) => {
      if (boxes.has(name)) return Effect.succeed(new Map([...boxes].filter(([other]) => other !== name)))
      if (name === LOCAL) return badName(`The box ${LOCAL} is built in, and cannot be removed.`)
      return badName(
        `No box is named ${JSON.stringify(name)}. The named boxes: ${someOf([...boxes.keys()], 20) || "none"}.`,
      )
    }),
  )

/** `local`, the named boxes, and the default if that is an address. `id` is the default, as an operation takes it. */
export const listBoxes = (
  request: CheckBoxRequest = {},
  options: CallOptions = {},
): Effect.Effect<BoxList, InvalidRequestError, Box | Fs> =>
  Effect.gen(function* () {
    const { id } = yield* decodeRequest(CheckBoxRequest, request, termsOf(options.voice))
    const { resolve } = yield* Box
    const file = listFileOf((yield* Fs).home)
    const names = [...(yield* readBoxes(file)).keys()].sort()
    for (const name of names) {
      const fault = faultOfName(name)
      if (fault !== undefined) return yield* brokenEntry(file, name, fault)
    }
    // A default that names no box is for the call that uses it to report.
    const usual = Either.getOrUndefined(yield* Effect.either(resolve(id)))?.id
    const boxes = yield* Effect.forEach(new Set([LOCAL, ...names, usual ?? LOCAL]), resolve)
    return { boxes: boxes.map(({ id, kind }) => ({ id, kind, default: id === usual })) }
  })

const roundTripMs = (link: Link): Effect.Effect<number, LinkError> =>
  Effect.timed(Effect.andThen(link.send({ type: "ping" }), link.receive(Ping))).pipe(
    Effect.map(([time]) => Number(Duration.toMillis(time).toFixed(1))),
    Effect.replicateEffect(PINGS),
    Effect.map((times) => Math.min(...times)),
  )

/** Connects, installing the agent if need be, and reports what the box can do. */
export const checkBox = (
  request: CheckBoxRequest = {},
  options: CallOptions = {},
): Effect.Effect<CheckBoxResult, InvalidRequestError | BoxError, Box> =>
  Effect.gen(function* () {
    const { id } = yield* decodeRequest(CheckBoxRequest, request, termsOf(options.voice))
    const { resolve, connect } = yield* Box
    const box = yield* resolve(id)
    const link = yield* connect(box, "exec")
    const [checked, time] = yield* link.send({ type: "check" }).pipe(
      Effect.andThen(Effect.zip(link.receive(Checked), roundTripMs(link))),
      Effect.timeoutFail({
        duration: `${CHECK_SECONDS} seconds`,
        onTimeout: () => new BoxError({ reason: "cut", message: `The box gave no answer in ${CHECK_SECONDS} s.` }),
      }),
    )
    const { node, nodePath, freeBytes, cloneMethod, writeError } = checked
    return {
      ok: writeError === undefined,
      id: box.id,
      kind: box.kind,
      node,
      nodePath,
      root: link.hello.root,
      writable: writeError === undefined,
      ...(freeBytes === undefined ? {} : { freeMB: toMB(freeBytes) }),
      ...(cloneMethod === undefined ? {} : { cloneMethod }),
      roundTripMs: time,
      ...(writeError === undefined ? {} : { problem: unwritableRoot(link.hello.root, writeError) }),
    }
  }).pipe(Effect.scoped)
