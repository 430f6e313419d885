import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { idOfMade, isMade, parseAddress, SANDBOX } from "../box/address.ts"
import type { BoxFault } from "../box/endpoint.ts"
import { addressOfEntry } from "../box/entry.ts"
import { isSelector } from "../box/group.ts"
import { faultOfName, LOCAL } from "../box/resolve.ts"
import { Box, type BoxRef, type BoxService } from "../box/service.ts"
import type {
  AddBoxRequest,
  BoxChange,
  BoxEntry,
  BoxList,
  CheckBoxRequest,
  CheckBoxResult,
  RemoveBoxRequest,
  StopBoxRequest,
  StoppedBox,
} from "../domain/boxes.ts"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { BoxError, type FsError, type InvalidRequestError, refuse } from "../domain/errors.ts"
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

const forgetName = (name: string): ChangingList =>
  change(name, (boxes) => {
    if (boxes.has(name)) return Effect.succeed(new Map([...boxes].filter(([other]) => other !== name)))
    if (name === LOCAL || name === SANDBOX) return refuse("name", `The box ${name} is built in, and cannot be removed.`)
    const named = someOf([...boxes.keys()], 20) || "none"
    return refuse("name", `No box is named ${JSON.stringify(name)}. The named boxes: ${named}.`)
  })

const refuseIfHasWork = (box: BoxRef): Effect.Effect<void, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const force = (yield* callerTerms).set({ force: true })
    const { dests } = yield* Effect.mapError(
      (yield* Box).connect(box),
      ({ reason, message }) =>
        new BoxError({ reason, message: `${message}\nTo delete the volume unseen, pass ${force}.` }),
    )
    const { count, paths } = yield* dests.vacate
    if (count > 0)
      yield* refuse(
        "force",
        `${box.id} was not removed, since it holds what no sync or step wrote: ${someOf(paths, 10, count)}. Pull what you need, then pass ${force} to delete the rest.`,
      )
  }).pipe(Effect.scoped)

/** Forgets a name, and touches nothing on its box. For the address of a container that boxsync made, it deletes the volume. */
export const removeBox = ({
  name,
  force,
}: RemoveBoxRequest): Effect.Effect<BoxChange, BoxFault | FsError, Box | Caller> =>
  Effect.gen(function* () {
    const { resolve, names, containers, listFile } = yield* Box
    const isMadeAddress = Either.match(parseAddress(name), { onLeft: () => false, onRight: isMade })
    if (!isMadeAddress || (yield* names).includes(name)) return yield* forgetName(name)
    const box = yield* resolve(name)
    const ids = yield* containers.ids
    if (!isMade(box.address) || !ids.includes(idOfMade(box.address)))
      return yield* refuse("name", `${name} has no volume. The containers that have one: ${someOf(ids, 20) || "none"}.`)
    if (!force) yield* refuseIfHasWork(box)
    return { ok: true, id: name, file: yield* listFile, volume: yield* containers.remove(box.address) }
  })

/** Ends a container that boxsync started, with its jobs. Its volume stays. */
export const stopBox = ({ id }: StopBoxRequest): Effect.Effect<StoppedBox, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const { resolve, containers } = yield* Box
    const box = yield* resolve(id)
    if (!isMade(box.address))
      return yield* refuse("id", `${box.id} is no container that boxsync started. To end a job: boxsync jobs stop`)
    return { ok: true, id: box.id, wasRunning: yield* containers.stop(box.address) }
  })

/** `local`, the named boxes, the containers, and the default if that is an address. `id` is the default, as an operation takes it. */
export const listBoxes = ({ id }: CheckBoxRequest): Effect.Effect<BoxList, InvalidRequestError, Box | Caller> =>
  Effect.gen(function* () {
    const { find, names, containers } = yield* Box
    // A default that names no box is for the call that uses it to report.
    const usual = Either.getOrUndefined(yield* Effect.either(find(id)))?.id
    const ids = new Set([LOCAL, ...(yield* names), ...(yield* containers.ids), usual ?? LOCAL])
    const boxes: Array<BoxList["boxes"][number]> = []
    for (const box of yield* Effect.forEach(ids, find)) {
      const state = box.kind !== "group" && isMade(box.address) && { running: yield* containers.isRunning(box.address) }
      boxes.push({ id: box.id, kind: box.kind, default: box.id === usual, ...state })
    }
    return { boxes }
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
