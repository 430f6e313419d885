// Which failure of the user's run is which of the baseline's.

import { type Failure, type ListedTest, listsEveryTest, type Report } from "../evidence.ts"
import { withoutGenerated, withoutMeasured, withoutNumbers } from "../normalise.ts"

export type FailurePair = readonly [mine: Failure, baseline: Failure]

export interface Matching {
  /** The same test, failing in the same way. */
  readonly same: Array<FailurePair>
  /** The same test, failing in another way. */
  readonly different: Array<FailurePair>
  /** Perhaps the same test, and perhaps a namesake. */
  readonly unsure: Array<FailurePair>
  readonly onlyMine: Array<Failure>
  readonly onlyBaseline: Array<Failure>
}

type Mask = (name: string) => string

export const groupBy = <A>(items: ReadonlyArray<A>, keyOf: (item: A) => string): Map<string, Array<A>> => {
  const groups = new Map<string, Array<A>>()
  for (const item of items) {
    const key = keyOf(item)
    groups.get(key)?.push(item) ?? groups.set(key, [item])
  }
  return groups
}

/** The listed tests of two runs whose titles are the same under a mask. */
class Families {
  private readonly groups: ReadonlyArray<Map<string, Array<ListedTest>>>

  constructor(
    reports: ReadonlyArray<Report>,
    private readonly mask: Mask,
  ) {
    this.groups = reports.map(({ tests }) => groupBy(tests, ({ title }) => mask(title)))
  }

  of({ title }: Failure): [mine: ReadonlyArray<ListedTest>, baseline: ReadonlyArray<ListedTest>] {
    return [this.groups[0]?.get(this.mask(title)) ?? [], this.groups[1]?.get(this.mask(title)) ?? []]
  }

  /** How many of the family fail in the user's run at a place where the baseline's did not. */
  flips(failure: Failure): number {
    const [mine, baseline] = this.of(failure)
    if (mine.length !== baseline.length) return 0
    return mine.filter(({ outcome }, at) => outcome === "failed" && baseline[at]?.outcome !== "failed").length
  }
}

/** Pairs failures off one against one, so that a second failure of one name is still new. */
class Pairing implements Matching {
  readonly same: Array<FailurePair> = []
  readonly different: Array<FailurePair> = []
  readonly unsure: Array<FailurePair> = []

  constructor(
    public onlyMine: Array<Failure>,
    public onlyBaseline: Array<Failure>,
  ) {}

  /** `listFor` gives the list for two failures with one key, or nothing to leave them apart. */
  pair(keyOf: (failure: Failure) => string, listFor: (pair: FailurePair) => Array<FailurePair> | undefined): void {
    if (this.onlyMine.length === 0 || this.onlyBaseline.length === 0) return
    const waiting = groupBy(this.onlyBaseline, keyOf)
    const taken = new Set<Failure>()
    for (const mine of this.onlyMine) {
      const candidates = waiting.get(keyOf(mine)) ?? []
      const pair = candidates[0] && ([mine, candidates[0]] as const)
      const list = pair && listFor(pair)
      if (pair === undefined || list === undefined) continue
      list.push(pair)
      candidates.shift()
      for (const failure of pair) taken.add(failure)
    }
    this.onlyMine = this.onlyMine.filter((failure) => !taken.has(failure))
    this.onlyBaseline = this.onlyBaseline.filter((failure) => !taken.has(failure))
  }
}

/** A seed or a random id: a long number, or digits in the midst of letters. People seldom type those into a name. */
const looksRandom = ({ kind, title, scope }: Failure): boolean =>
  kind === "test" && /\d{4}|\d[a-z]+\d/i.test(title.replace(scope, ""))

/** Two tests of one name can swap outcomes. The order of the listed tests shows that, unless a new failure accounts for it. */
const withoutSwaps = (found: Matching, families: Families): Matching => {
  const newOnes = groupBy(found.onlyMine, ({ title }) => withoutMeasured(title))
  const isSwapped = ([mine]: FailurePair): boolean =>
    families.flips(mine) > (newOnes.get(withoutMeasured(mine.title))?.length ?? 0)
  return {
    ...found,
    same: found.same.filter((pair) => !isSwapped(pair)),
    unsure: [...found.unsure, ...found.same.filter(isSwapped)],
  }
}

/** Matches one runner's failures. `isEdited` tells whether the user changed a file. */
export const match = (mine: Report, baseline: Report, isEdited: (file: string) => boolean): Matching => {
  const found = new Pairing([...mine.failures], [...baseline.failures])
  const { same, different, unsure } = found
  const areListed = listsEveryTest(mine) && listsEveryTest(baseline)
  // Where no package is named, the order of the runner's starts is all that tells namesakes apart.
  const placeOf = (failure: Failure): string => failure.package || `#${failure.round}`
  const isPlaced = ([one]: FailurePair): boolean => one.package !== "" || mine.rounds === baseline.rounds
  const byWay = (pair: FailurePair): Array<FailurePair> =>
    !isPlaced(pair) ? unsure : pair[0].reason === pair[1].reason ? same : different

  const pairUnder = (mask: Mask, listFor: (pair: FailurePair) => Array<FailurePair> | undefined): void => {
    const keyOf = (one: Failure): string => `${placeOf(one)}\n${one.kind}\n${mask(one.name)}`
    found.pair((one) => `${keyOf(one)}\n${one.reason}`, listFor)
    found.pair(keyOf, listFor)
  }

  /** Under a mask, two names are one test's only if each run lacks the other's and the test stands at the same place. */
  const pairListed = (mask: Mask, isTrusted: (failure: Failure) => boolean): void => {
    if (found.onlyMine.length === 0 || found.onlyBaseline.length === 0) return
    const families = new Families([mine, baseline], mask)
    pairUnder(mask, (pair) => {
      const [ours, theirs] = families.of(pair[0])
      const titles = new Set(theirs.map(({ title }) => title))
      if (pair[0].kind !== "test" || ours.every(({ title }) => titles.has(title)) || !isTrusted(pair[0]))
        return undefined
      if (ours.length === theirs.length) return families.flips(pair[0]) === 0 ? byWay(pair) : unsure
      return titles.has(pair[0].title) ? undefined : unsure
    })
  }

  pairUnder(String, byWay)
  if (areListed) {
    pairListed(withoutMeasured, () => true)
    pairListed(withoutNumbers, ({ file }) => file === undefined || !isEdited(file))
  } else {
    pairUnder(withoutGenerated, byWay)
    pairUnder(withoutMeasured, () => unsure)
    pairUnder(withoutNumbers, (pair) => (pair.every(looksRandom) ? unsure : undefined))
  }
  found.pair(
    ({ name }) => name,
    (pair) => (pair.some((one) => one.package === "") ? unsure : undefined),
  )
  return areListed ? withoutSwaps(found, new Families([mine, baseline], withoutMeasured)) : found
}
