// How an id names several boxes.
import * as Either from "effect/Either"
import { parseAddress } from "./address.ts"

/** The pods of a namespace that have some labels. */
export interface PodSelector {
  readonly kind: "selector"
  readonly namespace: string
  readonly labels: string
  /** What follows a pod's name in its address: its container and root, if they are given. */
  readonly suffix: string
}

export const SELECTOR_FORM = "k8s://namespace?selector=LABELS[&container=NAME][&root=/path]"

const SELECTOR = /^k8s:\/\/([^/?]*)\?(.*)$/s
const STARTS_ADDRESS = /^\s*(?:dir:|devcontainer:|\w+:\/\/)/

export const isSelector = (id: string): boolean => SELECTOR.test(id)

export const podId = ({ namespace, suffix }: PodSelector, pod: string): string => `k8s://${namespace}/${pod}${suffix}`

/** Like a root, the labels are taken as typed. It is kubectl that judges them. */
export const parseSelector = (id: string): Either.Either<PodSelector, string> => {
  const [, namespace = "", query = ""] = SELECTOR.exec(id) ?? []
  const pairs = query.split("&").map((pair) => pair.split(/=(.*)/s, 2))
  const { selector: labels = "", container, root = "", ...others } = Object.fromEntries(pairs)
  const suffix = (container === undefined ? "" : `:${container}`) + root
  const selector: PodSelector = { kind: "selector", namespace, labels, suffix }
  const isWellFormed =
    /^[^\0]*\w[^\0]*$/.test(labels) &&
    /^(?:\/|$)/.test(root) &&
    Object.keys(others).length === 0 &&
    new Set(pairs.map(([name]) => name)).size === pairs.length &&
    Either.isRight(parseAddress(podId(selector, "pod")))
  return isWellFormed ? Either.right(selector) : Either.left(`A selector must look like ${SELECTOR_FORM}.`)
}

/** Cuts a list at its commas. Labels may hold commas, and so may a root, unless a box's name or an address follows. */
export const splitIds = (list: string, names: ReadonlyArray<string>): Array<string> => {
  const ids: Array<string> = []
  for (const part of list.split(",")) {
    const joined = `${ids.at(-1)},${part}`
    const goesOn =
      ids.length > 0 &&
      !STARTS_ADDRESS.test(part) &&
      (isSelector(joined) || (!names.includes(part.trim()) && Either.isRight(parseAddress(joined))))
    if (goesOn) ids[ids.length - 1] = joined
    else ids.push(part.trimStart())
  }
  return ids
}
