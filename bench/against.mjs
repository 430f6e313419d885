import { amount } from "./figure.mjs"

const MOST_RATIO = 1.1

/**
 * Measures a row with two builds, and gives each figure's mean for both. Each build has two turns, placed so that a
 * machine which grows slower or faster favours neither.
 */
export const compareBuilds = async (measureWith, ours, theirs) => {
  const turns = []
  for (const bench of [ours, theirs, theirs, ours]) turns.push(await measureWith(bench))
  return turns[0].map(({ work, tree, unit }, index) => {
    const [a, b, c, d] = turns.map((figures) => figures[index].value)
    const [value, base] = [(a + d) / 2, (b + c) / 2]
    const ratio = value === base ? 1 : value / base
    return { work, tree, unit, value, base, ratio, isMet: ratio <= MOST_RATIO }
  })
}

export const comparisonLine = ({ work, tree, unit, value, base, ratio, isMet }) =>
  `${(isMet ? "" : "WORSE").padEnd(7)}${`${work}${tree ? ` [${tree}]` : ""}`.padEnd(54)}` +
  `${amount(value, unit).padStart(9)}  ${ratio.toFixed(2)} × ${amount(base, unit)}`

export const comparisonSummary = (figures, revision) =>
  `${figures.filter(({ isMet }) => !isMet).length} of ${figures.length} figures are over ${MOST_RATIO.toFixed(2)} × ${revision}'s`
