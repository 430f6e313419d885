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

export const valueIn = <Key, A>(map: Map<Key, A>, key: Key, make: () => NoInfer<A>): A => {
  const known = map.get(key)
  if (known !== undefined) return known
  const made = make()
  map.set(key, made)
  return made
}

export const pickOf = ({ source: { runner, folder }, scope }: Result, name?: string): Picked => ({
  runner,
  folder,
  scope,
  name,
})

export const keyOfPick = ({ runner, folder, scope, name }: Picked): string => keyOf(runner, folder, scope, name)

/** By runner, folder and scope: the names that were picked, among which `undefined` stands for all. */
const picksOf = keptWith(({ only = [] }: Attempt) => {
  const picks = new Map<string, Map<string, Map<string, Set<string | undefined>>>>()
  for (const { runner, folder, scope, name } of only) {
    const folders = valueIn(picks, runner, () => new Map())
    const scopes = valueIn(folders, folder, () => new Map())
    valueIn(scopes, scope, () => new Set()).add(name)
  }
  return picks
})

const isPicked = (attempt: Attempt, { source, scope }: Result, name: string | undefined): boolean =>
  picksOf(attempt).get(source.runner)?.get(source.folder)?.get(scope)?.has(name) === true

/** Whether the attempt was to run all of this result's scope. */
export const coversScope = (attempt: Attempt, result: Result): boolean =>
  attempt.only === undefined || isPicked(attempt, result, undefined)

/** Whether the attempt was to run this result's test. */
export const covers = (attempt: Attempt, result: Result): boolean =>
  coversScope(attempt, result) || isPicked(attempt, result, result.name)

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

/** Gives the results of one scope that have a name. Most names occur once, and an array for each would double the memory. */
const byName = keptWith((results: Results): ((name: string) => Results) => {
  const first = new Map<string, Result>()
  const namesakes = new Map<string, Array<Result>>()
  for (const result of results) {
    const earlier = first.get(result.name)
    if (earlier === undefined) first.set(result.name, result)
    else namesakes.get(result.name)?.push(result) ?? namesakes.set(result.name, [earlier, result])
  }
  return (name) => namesakes.get(name) ?? (first.has(name) ? [first.get(name) as Result] : [])
})

const haveSameNames = (ours: Results, theirs: Results): boolean =>
  ours.length === theirs.length &&
  (ours.every(({ name }, at) => name === theirs[at]?.name) ||
    ours.every(({ name }) => byName(ours)(name).length === byName(theirs)(name).length))

type Finder = (result: Result, leeway: Leeway | undefined) => Counterpart | undefined

/** Where a test goes by its exact name, only its namesakes are paired. A scope may hold 100,000 others. */
const finderIn = (ours: Results, theirs: Results): Finder => {
  const isAlike = haveSameNames(ours, theirs)
  const byLeeway = new Map<Leeway | undefined, Pairs>()
  const ofNamesakes = new Map<string, Pairs>()
  return (result, leeway) => {
    if (result.kind === "test" && (isAlike || leeway === undefined)) {
      const others = byName(theirs)(result.name)
      if (others.length === 0) return undefined
      const family = byName(ours)(result.name)
      if (family.length === 1 && others.length === 1) return { result: others[0] as Result, isSure: true }
      const pairs = valueIn(ofNamesakes, result.name, () => new Map())
      if (pairs.size === 0) pairNamesakes(family, others, pairs)
      return pairs.get(result)
    }
    return valueIn(byLeeway, leeway, () => pairScope(ours, theirs, leeway)).get(result)
  }
}

const NONE: Results = []

/** Two parts may run the same tests in different ways. So a part that both attempts have keeps its tests to itself. */
const finderFor = (ours: Attempt, theirs: Attempt): Finder => {
  const theirParts = new Set(theirs.parts.map(({ id }) => id))
  const shared = new Set(ours.parts.map(({ id }) => id).filter((id) => theirParts.has(id)))
  let last: { readonly result: Result; readonly key: string } | undefined
  const scopeKey = (result: Result): string => {
    const { kind, source, scope } = result
    // Neighbours mostly share their key, which then need not be built and hashed again.
    if (last?.result.source === source && last.result.scope === scope && last.result.kind === kind) return last.key
    const key = `${shared.has(source.part) ? source.part : ""}\0${kind}\0${source.runner}\0${source.folder}\0${scope}`
    last = { result, key }
    return key
  }
  const ourScopes = groupBy(resultsOf(ours), scopeKey)
  const theirScopes = groupBy(resultsOf(theirs), scopeKey)
  const known = new Map<string, Finder>()
  return (result, leeway) => {
    const key = scopeKey(result)
    const areListed = result.kind === "test" && coversScope(ours, result) && coversScope(theirs, result)
    const find = valueIn(known, key, () => finderIn(ourScopes.get(key) ?? NONE, theirScopes.get(key) ?? NONE))
    return find(result, areListed ? leeway : undefined)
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
