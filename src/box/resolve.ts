import { realpathSync } from "node:fs"
import { isAbsolute, join, resolve } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Caller } from "../domain/caller.ts"
import { InvalidRequestError } from "../domain/errors.ts"
import { messageOf, shellLine, someOf } from "../domain/text.ts"
import { termsOf } from "../domain/voice.ts"
import { keyOf, quietly } from "../fs/disk.ts"
import type { Home } from "../fs/home.ts"
import { preferredBox } from "../fs/preferences.ts"
import { ADDRESS_FORMS, type Address, parseAddress } from "./address.ts"
import { addressOfEntry } from "./entry.ts"
import { listFileOf, readBoxes } from "./list.ts"
import type { BoxRef } from "./service.ts"

export const LOCAL = "local"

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
    return refusal(
      `No box is named ${JSON.stringify(name)}. The boxes are ${someOf([LOCAL, ...boxes.keys()], 20)}. ` +
        `Add one with boxsync box add NAME ADDRESS, where the address is ${ADDRESS_FORMS}.`,
    )
  })

const addressOf = (id: string, home: Home): Effect.Effect<Address, InvalidRequestError> => {
  if (id === LOCAL) return Effect.succeed({ kind: "local", root: join(home.data, LOCAL) })
  return id.includes(":") ? Either.mapLeft(parseAddress(id), refusal) : lookUp(id, listFileOf(home))
}

const placeKeyOf = (address: Address): string =>
  keyOf({ ...address, kind: address.kind === "local" ? "dir" : address.kind, node: undefined, tokenEnv: undefined })

/** `BOXSYNC_BOX`, else the choice for the checkout that the call is about or is made from, else `local`. */
const defaultBox = (home: Home): Effect.Effect<string, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    const [caller, usual] = [yield* Caller, yield* Effect.orElseSucceed(Config.string("BOXSYNC_BOX"), () => "")]
    const chosenFor = (path = "."): string | undefined => {
      const absolute = quietly(() => (isAbsolute(path) ? resolve(path) : resolve(caller.cwd, path)))
      return absolute && preferredBox(home, quietly(() => realpathSync.native(absolute)) ?? absolute)
    }
    return yield* Effect.try({
      try: () => usual.trim() || (chosenFor(caller.localPath) ?? chosenFor() ?? LOCAL),
      catch: (cause) => refusal(messageOf(cause)),
    })
  })

/** The list is read each time, so that a running server sees a box that was added a moment ago. */
export const resolveBox = (given: string | undefined, home: Home): Effect.Effect<BoxRef, InvalidRequestError, Caller> =>
  Effect.gen(function* () {
    const id = given ?? (yield* defaultBox(home))
    const address = yield* addressOf(id, home)
    const root = address.kind === "http" ? address.url : address.root
    return { id, kind: address.kind, key: placeKeyOf(address), root, address }
  })
