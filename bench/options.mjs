import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { ROWS } from "./rows/all.mjs"

const NAMES = [...new Set(ROWS.map((row) => row.word))]

const USAGE = `Usage: npm run bench -- [ROW…] [options]

Rows: ${NAMES.join(" ")}

  --tree mid|large  Only that tree's rows
  --rounds N        Turns for each tool, in place of each row's own number
  --no-peers        Leave rsync, unison and tar out
  --against REV     Compare with that commit's build, and not with the peers
  --keep            Keep the copies, so that the next run starts sooner
  --work DIR        Where the trees are kept (default /var/tmp/boxsync-bench)
  --write           Rewrite these rows in docs/speed.md, and its chart`

const OPTIONS = {
  tree: { type: "string" },
  rounds: { type: "string" },
  "no-peers": { type: "boolean" },
  against: { type: "string" },
  keep: { type: "boolean" },
  work: { type: "string", default: "/var/tmp/boxsync-bench" },
  write: { type: "boolean" },
  help: { type: "boolean" },
}

const parse = () => {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true })
  const unknown = positionals.find((name) => !NAMES.includes(name))
  if (unknown !== undefined) throw new Error(`There is no row ${unknown}.`)
  if (!/^[1-9]\d*$/.test(values.rounds ?? "1")) throw new Error("--rounds takes a whole number above 0.")
  if (values.write && (values["no-peers"] || values.against)) throw new Error("--write needs the peers.")
  const rows = ROWS.filter(({ treeName }) => values.tree === undefined || treeName === values.tree).filter(
    ({ word }) => positionals.length === 0 || positionals.includes(word),
  )
  if (rows.length === 0) throw new Error(`There is no such row for the tree ${values.tree}.`)
  return { ...values, work: resolve(values.work), rows }
}

export const readOptions = () => {
  try {
    const options = parse()
    if (!options.help) return options
    console.log(USAGE)
    process.exit(0)
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`)
    process.exit(2)
  }
}
