import { messageOf } from "../../../domain/text.ts"
import type { Failure } from "../../failure.ts"
import { paragraph, type Style } from "../style.ts"
import { onBox } from "./parts.ts"

export const failureJson = (failure: Failure): object => {
  const { _tag: tag, cause, ...fields } = failure
  return { tag, ...fields, message: failure.message, ...(cause !== undefined && { cause: messageOf(cause) }) }
}

export const failureText = (failure: Failure, box: string | undefined, style: Style): Array<string> => {
  const [, alarm = "error:", rest = ""] = /^(NOT SYNCED:)? ?(.*)/s.exec(failure.message) ?? []
  return [paragraph(box === undefined ? style.bad(alarm) : `${onBox(box, style)} ${style.bad(alarm)}`, rest, style)]
}
