import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { BoxFault } from "../box/endpoint.ts"
import { addressOfEntry } from "../box/entry.ts"
import { isSelector } from "../box/group.ts"
import { faultOfName, LOCAL } from "../box/resolve.ts"
import { Box, type BoxService } from "../box/service.ts"
import type {
  AddBoxRequest,
  BoxChange,
  BoxEntry,
  BoxList,
  CheckBoxRequest,
  CheckBoxResult,
  RemoveBoxRequest,
} from "../domain/boxes.ts"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { type FsError, type InvalidRequestError, refuse } from "../domain/errors.ts"
import { someOf, toMB } from "../domain/text.ts"

type ChangingList = Effect.Effect<BoxChange, InvalidRequestError | FsError, Box | Caller>

const change = (id: string, edit: Parameters<BoxService["changeList"]>[0]): ChangingList =>
  Effect.flatMap(Box, (boxes) => Effect.map(boxes.changeList(edit), (file) => ({ ok: true, id, file })))

const checkEntry = (entry: BoxEntry): Effect.Effect<void, InvalidRequestError, Box | Caller> =>
  Effect.gen(function* () {
    const { address = "", ...settings } = entry
    const terms = yield* callerTerms
    const mayBeGroup = address.includes(",") || isSelector(address)
    const isGroup = mayBeGroup && (yield* (yield* Box).find(address)).kind === "group"
    if (!isGroup) return void (yield* addressOfEntry(entry, terms))
    const [stray] = Object.entries(settings).find(([, value]) => value !== undefined) ?? []
    if (stray !== undefined) yield* refuse(stray, `${terms.field(stray)} is for one box, and ${address} is a group.`)
  })

/** Names a box. It does not connect: `checkBox` does. Adding the same entry again changes nothing. */
export const addBox = ({ name, ...given }: AddBoxRequest): ChangingList =>
  Effect.gen(function* () {
    const fault = faultOfName(name)
    if (fault !== undefined) return yield* refuse("name", fault)
    const entry = { ...given, allowHttp: given.allowHttp || undefined }
    yield* checkEntry(entry)
    return yield* change(name, (boxes) =>
      boxes.has(name) && JSON.stringify(boxes.get(name)) !== JSON.stringify(entry)
        ? refuse("name", `A box named ${name} exists. Pick another name, or first run: boxsync box remove ${name}`)
        : Effect.succeed(new Map(boxes).set(name, entry)),
    )
  })

/** Forgets a name. Nothing on the box is touched. */
export const removeBox = ({ name }: RemoveBoxRequest): ChangingList =>
  change(name, (boxes) => {
    if (boxes.has(name)) return Effect.succeed(new Map([...boxes].filter(([other]) => other !== name)))
    if (name === LOCAL) return refuse("name", `The box ${LOCAL} is built in, and cannot be removed.`)
    const named = someOf([...boxes.keys()], 20) || "none"
    return refuse("name", `No box is named ${JSON.stringify(name)}. The named boxes: ${named}.`)
  })

/** `local`, the named boxes, and the default if that is an address. `id` is the default, as an operation takes it. */
export const listBoxes = ({ id }: CheckBoxRequest): Effect.Effect<BoxList, InvalidRequestError, Box | Caller> =>
  Effect.gen(function* () {
    const { find, names } = yield* Box
    // A default that names no box is for the call that uses it to report.
    const usual = Either.getOrUndefined(yield* Effect.either(find(id)))?.id
    const boxes = yield* Effect.forEach(new Set([LOCAL, ...(yield* names), usual ?? LOCAL]), find)
    return { boxes: boxes.map(({ id, kind }) => ({ id, kind, default: id === usual })) }
  })

/** Connects, installing the agent if need be, and reports what the box can do. */
export const checkBox = ({ id }: CheckBoxRequest): Effect.Effect<CheckBoxResult, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const { resolve, connect } = yield* Box
    const box = yield* resolve(id)
    const { root, capabilities } = yield* connect(box)
    const { node, nodePath, runtime, freeBytes, cloneMethod, roundTripMs, writeError: problem } = yield* capabilities
    const ok = problem === undefined
    const freeMB = freeBytes === undefined ? undefined : toMB(freeBytes)
    return {
      ok,
      id: box.id,
      kind: box.kind,
      node,
      nodePath,
      runtime,
      root,
      writable: ok,
      freeMB,
      cloneMethod,
      roundTripMs,
      problem,
    }
  }).pipe(Effect.scoped)
