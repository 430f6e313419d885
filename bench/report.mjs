import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { availableParallelism, cpus, totalmem, type } from "node:os"
import { drawChart } from "./chart.mjs"
import { cellsOf, HEADINGS } from "./figure.mjs"
import { run } from "./process.mjs"
import { ROWS } from "./rows/all.mjs"

const PAGE = new URL("../docs/speed.md", import.meta.url)
/** The page on check has the figures of the other row. */
const ON_PAGE = ROWS.filter(({ word }) => word !== "verdicts")
const FIGURES = /(<!-- figures -->\n)[\s\S]*(<!-- end of figures -->)/

export const lineOf = (figure) => {
  const [work, tree, value, beside, ratio, most, verdict] = cellsOf(figure)
  const details = [ratio, most && `at most ${most}`, beside && `(${beside})`].filter(Boolean).join("  ")
  return `${verdict.padEnd(7)}${`${work}${tree && ` [${tree}]`}`.padEnd(54)}${value.padStart(9)}  ${details}`
}

const versionOf = async (...argv) => `${argv[0]} ${/\d+(\.\d+)+/.exec(await run(argv))?.[0]}`

const describeMachine = async (work) =>
  `Measured on ${type()} with ${availableParallelism()} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GB of memory and ` +
  `${(await run(["findmnt", "-n", "-o", "FSTYPE", "-T", work])).trim()}, with Node ${process.versions.node}, ` +
  `${await versionOf("git", "--version")}, ${await versionOf("rsync", "--version")} and ${await versionOf("unison", "-version")}.`

const writeDocs = async (figures, work) => {
  const table = [HEADINGS, HEADINGS.map(() => "---"), ...figures.map(cellsOf)].map(
    (cells) => `| ${cells.join(" | ")} |`,
  )
  const text = [
    await describeMachine(work),
    "![Time per sync, beside rsync, unison and tar](speed.svg)",
    table.join("\n"),
  ]
  const page = readFileSync(PAGE, "utf8").replace(FIGURES, (_, start, end) => `${start}${text.join("\n\n")}\n${end}`)
  writeFileSync(PAGE, page)
  writeFileSync(new URL("speed.svg", PAGE), drawChart(figures))
}

/** Rewrites the table and the chart of the page on speed. Rows that did not run keep what was last published. */
export const publish = async (byRow, work) => {
  const file = `${work}/published.json`
  const all = { ...(existsSync(file) && JSON.parse(readFileSync(file, "utf8"))), ...byRow }
  writeFileSync(file, JSON.stringify(all))
  const lacking = ON_PAGE.map((row) => row.name).filter((name) => all[name] === undefined)
  if (lacking.length > 0) throw new Error(`docs/speed.md is unchanged. Run these with --write: ${lacking.join(", ")}`)
  await writeDocs(
    ON_PAGE.flatMap((row) => all[row.name]),
    work,
  )
}
