import { existsSync, realpathSync } from "node:fs"
import { dirname, isAbsolute, resolve } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Caller } from "../domain/caller.ts"
import { type BoxError, InvalidRequestError } from "../domain/errors.ts"
import { MOST_BOXES } from "../domain/limits.ts"
import { messageOf, shellLine, someOf } from "../domain/text.ts"
import { termsOf } from "../domain/voice.ts"
import { keyOf, quietly } from "../fs/disk.ts"
import type { Home } from "../fs/home.ts"
import { preferredBox } from "../fs/preferences.ts"
import { ADDRESS_FORMS, type Address, DEVCONTAINER, parseAddress, SANDBOX } from "./address.ts"
import { addressOfEntry } from "./entry.ts"
import { isSelector, type PodSelector, parseSelector, podId, splitIds } from "./group.ts"
import { type Boxes, listFileOf, readBoxes } from "./list.ts"
import { firstLocalRoot, localRoot, sandboxRoot } from "./local-root.ts"
import type { BoxRef, GroupMembers, GroupRef } from "./service.ts"

export const LOCAL = "local"

/** Addresses that look like names. A box that the user has given such a name keeps it. */
const BARE_ADDRESSES = [SANDBOX, DEVCONTAINER]

/** Why a box cannot have this name. A name has no colon, so that it is never taken for an address. */
export const faultOfName = (name: string): string | undefined => {
  if (name === LOCAL) return `The box ${LOCAL} is built in. Pick another name.`
  return /^[A-Za-z0-9][\w.-]{0,63}$/.test(name)
    ? undefined
    : "A box's name has up to 64 letters, digits, dots, dashes and underscores, as in dev-1."
}

const refusal = (message: string): InvalidRequestError => new InvalidRequestError({ field: "id", message })

export const brokenEntry = (file: string, name: string, fault: string): InvalidRequestError =>
  refusal(
    `The box ${name} in ${file} cannot be used. ${fault} Mend it there, or run: ${shellLine(["boxsync", "box", "remove", name])}`,
  )

const lookUp = (name: string, file: string): Effect.Effect<Address, InvalidRequestError> =>
  Effect.flatMap(readBoxes(file), (boxes) => {
    const entry = boxes.get(name)
    if (entry !== undefined)
      return Either.mapLeft(addressOfEntry(entry, termsOf()), ({ message }) => brokenEntry(file, name, message))
    if (BARE_ADDRESSES.includes(name)) return Either.mapLeft(parseAddress(name), refusal)
    return refusal(
      `No box is named ${JSON.stringify(name)}. The boxes are ${someOf([LOCAL, ...boxes.keys()], 20)}. ` +
        `Add one with boxsync box add NAME ADDRESS, where the address is ${ADDRESS_FORMS}.`,
    )
  })

const orRefusal = <A>(find: () => A): Effect.Effect<A, InvalidRequestError> =>
  Effect.try({ try: find, catch: (cause) => refusal(messageOf(cause)) })

/** The nearest folder with a dev container, up to the top of the repository. */
const projectAround = (path: string): string | undefined => {
  if ([".devcontainer", ".devcontainer.json", ".git"].some((name) => existsSync(`${path}/${name}`))) return path
  return path === "/" ? undefined : projectAround(dirname(path))
}

const projectOf = (given: string): Effect.Effect<string, InvalidRequestError, Caller> =>
  Effect.flatMap(Caller, (caller) =>
    orRefusal(() => {
      const path = given || resolve(caller.cwd, caller.localPath ?? ".")
      const real = quietly(() => realpathSync.native(path)) ?? path
      return given ? real : (projectAround(real) ?? real)
    }),
  )

const addressOf = (id: string, home: Home): Effect.Effect<Address, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    if (id === LOCAL) return { kind: "local", root: yield* orRefusal(() => localRoot(home)) }
    const address = yield* id.includes(":") ? Either.mapLeft(parseAddress(id), refusal) : lookUp(id, listFileOf(home))
    if (address.kind === "devcontainer") return { ...address, folder: yield* projectOf(address.folder) }
    return address.kind === "sandbox" ? { ...address, root: yield* orRefusal(() => sandboxRoot(home)) } : address
  })

const placeKeyOf = (address: Address, home: Home): string =>
  keyOf({
    ...address,
    ...(address.kind === "local" && { kind: "dir", root: firstLocalRoot(home) }),
    node: undefined,
    tokenEnv: undefined,
  })

/** `BOXSYNC_BOX`, else the choice for the checkout that the call is about or is made from, else `local`. */
const defaultBox = (home: Home): Effect.Effect<string, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    const caller = yield* Caller
    const usual = yield* Effect.orElseSucceed(Config.string("BOXSYNC_BOX"), () => "")
    const chosenFor = (path = "."): string | undefined => {
      const absolute = quietly(() => (isAbsolute(path) ? resolve(path) : resolve(caller.cwd, path)))
      return absolute && preferredBox(home, quietly(() => realpathSync.native(absolute)) ?? absolute)
    }
    return yield* orRefusal(() => usual.trim() || (chosenFor(caller.localPath) ?? chosenFor() ?? LOCAL))
  })

const boxOf = (id: string, home: Home): Effect.Effect<BoxRef, InvalidRequestError, Caller> =>
  Effect.map(addressOf(id, home), (address) => {
    const root = address.kind === "http" ? address.url : address.root
    return { id, kind: address.kind, key: placeKeyOf(address, home), root, address }
  })

/** The ids that an id stands for, if it is a group's. */
const idsIn = (id: string, home: Home): Effect.Effect<ReadonlyArray<string> | undefined> =>
  Effect.gen(function* () {
    const isName = faultOfName(id) === undefined
    if (!isName && !id.includes(",")) return isSelector(id) ? [id] : undefined
    // A list that cannot be read is for the look-up of a name to report.
    const named = yield* Effect.orElseSucceed(readBoxes(listFileOf(home)), (): Boxes => new Map())
    const ids = splitIds(isName ? (named.get(id)?.address ?? id) : id, [LOCAL, ...BARE_ADDRESSES, ...named.keys()])
    return ids.length > 1 || ids.some(isSelector) ? ids : undefined
  })

const partOf = (id: string, home: Home): Effect.Effect<BoxRef | PodSelector, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    if (id === "") return yield* refusal("A group has a comma too many. Write it as a,b,c.")
    if (isSelector(id)) return yield* Either.mapLeft(parseSelector(id), refusal)
    if (yield* idsIn(id, home)) return yield* refusal(`${id} is a group, and a group cannot hold another.`)
    return yield* boxOf(id, home)
  })

/** The list is read each time, so that a running server sees a box that was added a moment ago. */
export const findBoxes = (
  given: string | undefined,
  home: Home,
): Effect.Effect<BoxRef | GroupRef, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    const id = given ?? (yield* defaultBox(home))
    const ids = yield* idsIn(id, home)
    if (ids === undefined) return yield* boxOf(id, home)
    return { id, kind: "group", key: keyOf(ids), parts: yield* Effect.forEach(ids, (one) => partOf(one, home)) }
  })

export const resolveBox = (given: string | undefined, home: Home): Effect.Effect<BoxRef, InvalidRequestError, Caller> =>
  Effect.flatMap(findBoxes(given, home), (found) => {
    if (found.kind !== "group") return Effect.succeed(found)
    const ids = found.parts.map((part) => (part.kind === "selector" ? podId(part, "POD") : part.id))
    return refusal(`${found.id} is a group, and only sync, run and check take one. Name one box: ${someOf(ids)}`)
  })

export const membersOf = (
  { id, parts }: GroupRef,
  home: Home,
): Effect.Effect<GroupMembers, InvalidRequestError | BoxError, Caller> =>
  Effect.gen(function* () {
    const boxes: Array<BoxRef> = []
    const unready: Array<string> = []
    for (const part of parts)
      if (part.kind === "selector") {
        const pods = yield* (yield* Effect.promise(() => import("./pods.ts"))).podsOf(part)
        for (const pod of pods.ready) boxes.push(yield* boxOf(podId(part, pod), home))
        unready.push(...pods.unready)
      } else boxes.push(part)
    if (boxes.length > MOST_BOXES)
      return yield* refusal(`${id} names ${boxes.length} boxes, and a group may have ${MOST_BOXES}.`)
    const twice = boxes.find((box, at) => boxes.findIndex(({ key }) => key === box.key) < at)
    if (twice !== undefined) return yield* refusal(`The group names the place of ${twice.id} twice. Leave one out.`)
    return { boxes, unready }
  })
