import { stripVTControlCharacters } from "node:util"
import { expect, it } from "vitest"
import { paragraph, styleOf } from "../../src/front/cli/style.ts"

const PROSE = "Some files on the box are not here any more, and a test may still import them. To delete them:"
const HINT = "boxsync sync . app --box ssh://dev@build-host --exclude 'two  spaces' --prune"

it("wraps a note to the terminal, and gives its hint an unbroken line", () => {
  const style = styleOf(true, 50)
  expect(stripVTControlCharacters(paragraph(style.warn("note:"), `${PROSE} ${HINT}`, style)).split("\n")).toEqual([
    "note: Some files on the box are not here any",
    "  more, and a test may still import them. To",
    "  delete them:",
    `    ${HINT}`,
  ])
})

it("keeps a note on one line for a pipe", () => {
  expect(paragraph("note:", `${PROSE} ${HINT}`, styleOf(false, undefined))).toBe(`note: ${PROSE} ${HINT}`)
})
