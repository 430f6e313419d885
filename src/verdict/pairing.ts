// Which result of one attempt is which of another.
import { groupBy } from "../domain/text.ts"
import { normalise, withoutMeasured, withoutNumbers } from "../runners/lines/normalise.ts"
import type { Picked } from "../runners/settings.ts"
import { type Attempt, isFailed, keptWith, type Result, resultsOf } from "./attempt.ts"

export interface Counterpart {
  readonly result: Result
  /** If not, it may be a namesake. */
  readonly isSure: boolean
}

/** What may differ between two names of one test: measured values, any number too, or anything at all. */
export type Leeway = "measures" | "numbers" | "anything"

type Results = ReadonlyArray<Result>
type Pairs = Map<Result, Counterpart>
type Mask = (name: string) => string

const MASKS: Readonly<Record<Leeway, ReadonlyArray<Mask>>> = {
  measures: [withoutMeasured],
  numbers: [withoutNumbers, withoutMeasured],
  anything: [withoutNumbers, withoutMeasured],
}

const keyOf = (...words: ReadonlyArray<string | undefined>): string => JSON.stringify(words)

export const pickOf = ({ source: { runner, folder }, scope }: Result, name?: string): Picked => ({
  runner,
  folder,
  scope,
  name,
})

export const keyOfPick = ({ runner, folder, scope, name }: Picked): string => keyOf(runner, folder, scope, name)

const picksOf: (attempt: Attempt) => ReadonlySet<string> = keptWith(({ only }) => new Set(only?.map(keyOfPick)))

/** Whether the attempt was to run all of this result's scope. */
export const coversScope = (attempt: Attempt, result: Result): boolean =>
  attempt.only === undefined || picksOf(attempt).has(keyOfPick(pickOf(result)))

/** Whether the attempt was to run this result's test. */
export const covers = (attempt: Attempt, result: Result): boolean =>
  coversScope(attempt, result) || picksOf(attempt).has(keyOfPick(pickOf(result, result.name)))

/** Results that nothing tells apart but their order. */
const pairNamesakes = (ours: Results, theirs: Results, pairs: Pairs): void => {
  const failing = ours.filter(isFailed)
  const failed = theirs.filter(isFailed)
  const isInStep =
    ours.length === theirs.length &&
    (failing.length > failed.length || ours.every((one, at) => !isFailed(one) || isFailed(theirs[at] as Result)))
  if (isInStep) {
    for (const [at, one] of ours.entries()) pairs.set(one, { result: theirs[at] as Result, isSure: true })
    return
  }
  const free = new Set(theirs)
  const pairOff = (some: Results, candidates: Results, keyOf: (one: Result) => string, isSure: boolean): void => {
    const waiting = groupBy(candidates.filter((one) => free.has(one)).reverse(), keyOf)
    for (const one of some) {
      const result = pairs.has(one) ? undefined : waiting.get(keyOf(one))?.pop()
      if (result === undefined) continue
      free.delete(result)
      pairs.set(one, { result, isSure })
    }
  }
  // Where tests swapped outcomes, or some are gone, an old failure's place may have been taken by a new one.
  const isSure = ours.length > theirs.length || failing.some(({ kind }) => kind !== "test")
  pairOff(failing, failed, ({ failure }) => failure?.reason ?? "", isSure)
  pairOff(failing, failed, () => "", false)
  pairOff([...failing, ...ours], theirs, () => "", theirs.length >= ours.length)
}

const namesOf = (results: Results): string => keyOf(...results.map(({ name }) => name).sort())

/** Names that are alike under a mask are generated only if both sides have as many, and not the same ones. */
const pairUnder = ([mask, ...tighter]: ReadonlyArray<Mask>, ours: Results, theirs: Results, pairs: Pairs): void => {
  const isExact = mask === undefined || namesOf(ours) === namesOf(theirs)
  const familyOf = ({ kind, name }: Result): string =>
    !isExact ? mask(name) : kind === "test" ? name : normalise(name)
  const families = groupBy(theirs, familyOf)
  for (const [key, family] of groupBy(ours, familyOf)) {
    const others = families.get(key) ?? []
    const isGenerated = family.length === others.length && namesOf(family) !== namesOf(others)
    if (isExact || isGenerated) pairNamesakes(family, others, pairs)
    else pairUnder(tighter, family, others, pairs)
  }
}

const pairScope = (ours: Results, theirs: Results, leeway: Leeway | undefined): Pairs => {
  const pairs: Pairs = new Map()
  pairUnder(leeway === undefined ? [] : MASKS[leeway], ours, theirs, pairs)
  const taken = new Set([...pairs.values()].map(({ result }) => result))
  const ourRest = ours.filter((one) => !pairs.has(one))
  const theirRest = theirs.filter((one) => !taken.has(one))
  if (leeway === "anything" && ourRest.length === theirRest.length) pairNamesakes(ourRest, theirRest, pairs)
  return pairs
}

type Finder = (result: Result, leeway: Leeway) => Counterpart | undefined

/** Two parts may run the same tests in different ways. So a part that both attempts have keeps its tests to itself. */
const finderFor = (ours: Attempt, theirs: Attempt): Finder => {
  const theirParts = new Set(theirs.parts.map(({ id }) => id))
  const shared = new Set(ours.parts.map(({ id }) => id).filter((id) => theirParts.has(id)))
  const scopeKey = ({ kind, source: { part, runner, folder }, scope }: Result): string =>
    `${shared.has(part) ? part : ""}\0${kind}\0${runner}\0${folder}\0${scope}`
  const ourScopes = groupBy(resultsOf(ours), scopeKey)
  const theirScopes = groupBy(resultsOf(theirs), scopeKey)
  const known = new Map<string, Pairs>()
  return (result, leeway) => {
    const key = scopeKey(result)
    const areListed = result.kind === "test" && coversScope(ours, result) && coversScope(theirs, result)
    const pairs =
      known.get(leeway + key) ??
      pairScope(ourScopes.get(key) ?? [], theirScopes.get(key) ?? [], areListed ? leeway : undefined)
    known.set(leeway + key, pairs)
    return pairs.get(result)
  }
}

const finders = keptWith((ours: Attempt) => keptWith((theirs: Attempt) => finderFor(ours, theirs)))

/** A result, with the attempt that it is from. */
export interface Seen {
  readonly attempt: Attempt
  readonly result: Result
}

/** The same test, or the same failure outside a test, in another attempt. */
export const counterpartIn = (other: Attempt, { attempt, result }: Seen, leeway: Leeway): Counterpart | undefined =>
  other === attempt ? { result, isSure: true } : finders(attempt)(other)(result, leeway)

export const seenIn =
  (attempt: Attempt) =>
  (result: Result): Seen => ({ attempt, result })
