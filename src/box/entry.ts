import * as Either from "effect/Either"
import type { BoxEntry } from "../domain/boxes.ts"
import { type InvalidRequestError, refuse } from "../domain/errors.ts"
import type { Terms } from "../domain/voice.ts"
import { type Address, parseAddress, tidyRoot } from "./address.ts"

type CheckedAddress = Either.Either<Address, InvalidRequestError>

const bareAddressOf = ({ address, command, root, allowHttp }: BoxEntry, terms: Terms): CheckedAddress => {
  if (address !== undefined) {
    if (command !== undefined) return refuse("command", "Give a box an address or a command, not both.")
    if (root !== undefined)
      return refuse("root", `${terms.field("root")} goes with a command. An address ends in its root: ssh://host/root.`)
    return Either.orElse(parseAddress(address, allowHttp), (message) => refuse("address", message))
  }
  if (!command?.[0])
    return refuse("address", `Give the box an address, or ${terms.field("root")} and a command that reaches it.`)
  if (command.some((word) => word.includes("\0"))) return refuse("command", "The command must not hold a NUL.")
  if (root === undefined || !/^(\/|~(\/|$))/.test(root))
    return refuse("root", `${terms.field("root")} must be the box's work folder: an absolute path, or one below ~.`)
  return Either.right({ kind: "command", argv: command, root: tidyRoot(root) })
}

/** The address that an entry of the box list stands for. */
export const addressOfEntry = (entry: BoxEntry, terms: Terms): CheckedAddress =>
  Either.flatMap(bareAddressOf(entry, terms), (address): CheckedAddress => {
    const { node, tokenEnv, allowHttp } = entry
    if (address.kind !== "http") {
      const stray = tokenEnv !== undefined ? "tokenEnv" : allowHttp ? "allowHttp" : undefined
      return stray
        ? refuse(stray, `${terms.field(stray)} is only for an HTTP box.`)
        : Either.right({ ...address, node })
    }
    if (node !== undefined)
      return refuse("node", `An HTTP box runs on the Node of its boxsync serve. Leave ${terms.field("node")} out.`)
    if (tokenEnv !== undefined && !/^[A-Z_][A-Z0-9_]*$/.test(tokenEnv))
      return refuse(
        "tokenEnv",
        `${terms.field("tokenEnv")} takes the name of a variable in capitals, such as MY_BOX_TOKEN, never the token.`,
      )
    return Either.right({ ...address, tokenEnv: tokenEnv ?? address.tokenEnv })
  })
