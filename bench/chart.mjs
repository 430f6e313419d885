import { amount } from "./figure.mjs"

const WIDTH = 720
const LABEL_WIDTH = 160
const LONGEST_BAR = 470
const LINE = 18
const CHARTED = /^(First sync(, slow link)?|One edit, (warm|command(, no resident)?))$/

const bar = ([name, value], longest, isOurs, y) => {
  const width = Math.max(1, Math.round((value / longest) * LONGEST_BAR))
  return [
    `<text x="${LABEL_WIDTH - 8}" y="${y}" text-anchor="end">${name}</text>`,
    `<rect x="${LABEL_WIDTH}" y="${y - 11}" width="${width}" height="14" fill="${isOurs ? "#0969da" : "#afb8c1"}"/>`,
    `<text x="${LABEL_WIDTH + width + 6}" y="${y}">${amount(value, "ms")}</text>`,
  ]
}

/** The main times as bars. Each group has its own scale. */
export const drawChart = (figures) => {
  const parts = []
  let y = 0
  for (const { work, tree, subject, value, others } of figures.filter((one) => CHARTED.test(one.work))) {
    y += 1.7 * LINE
    parts.push(`<text x="12" y="${Math.round(y)}" font-weight="bold">${work} (${tree} tree)</text>`)
    const bars = [[subject, value], ...others].sort(([, a], [, b]) => a - b)
    for (const one of bars) {
      y += LINE
      parts.push(...bar(one, bars.at(-1)[1], one[0] === subject, Math.round(y)))
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${Math.round(y + LINE)}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    "<title>Time per sync. Shorter is faster.</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    "</svg>\n",
  ].join("\n")
}
