import type { BoxList, CheckBoxResult } from "../../../domain/boxes.ts"
import { paragraph, printable, type Style } from "../style.ts"
import { onBox } from "./parts.ts"

export const listText = ({ boxes }: BoxList, style: Style): Array<string> => {
  const width = Math.max(...boxes.map(({ id }) => id.length))
  return boxes.map(
    (box) => `${style.bold(printable(box.id).padEnd(width))}  ${box.kind}${box.default ? style.dim(" (default)") : ""}`,
  )
}

export const checkText = (box: CheckBoxResult, style: Style): Array<string> => {
  const facts = {
    Kind: box.kind,
    Node: `${box.node} at ${box.nodePath}`,
    Root: `${box.root} (${box.writable ? "writable" : "not writable"})`,
    "Free space": box.freeMB === undefined ? undefined : `${Math.round(box.freeMB)} MB`,
    "Clones by": box.cloneMethod,
    "Round trip": `${box.roundTripMs} ms`,
  }
  const verdict = box.ok ? style.good("Ready") : style.bad("Not ready:")
  return [
    paragraph(`${onBox(box.id, style)} ${verdict}`, box.problem ?? "", style),
    ...Object.entries(facts).flatMap(([name, fact]) => (fact ? [`  ${name.padEnd(10)}  ${printable(fact)}`] : [])),
  ]
}
