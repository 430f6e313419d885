import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ADDRESS_FORMS } from "../../../box/address.ts"
import {
  AddBoxRequest,
  type BoxList,
  CheckBoxRequest,
  type CheckBoxResult,
  RemoveBoxRequest,
  StopBoxRequest,
} from "../../../domain/boxes.ts"
import { printable } from "../../../domain/text.ts"
import { oneShotLayer } from "../../layer.ts"
import { addBox, checkBox, listBoxes, removeBox, stopBox } from "../../operations/boxes.ts"
import { type Command, command, Json } from "../command.ts"
import { groupText } from "../render/group.ts"
import { onBox } from "../render/parts.ts"
import { paragraph, type Style } from "../style.ts"
import { nameBox } from "./shared.ts"

const listText = ({ boxes }: BoxList, style: Style): Array<string> => {
  const width = Math.max(...boxes.map(({ id }) => id.length))
  return boxes.map(
    (box) =>
      `${style.bold(printable(box.id).padEnd(width))}  ${box.kind}${box.running === undefined ? "" : box.running ? ", running" : ", stopped"}${box.default ? style.dim(" (default)") : ""}`,
  )
}

const checkText = (box: CheckBoxResult, style: Style): Array<string> => {
  const facts = {
    Kind: box.kind,
    Node: box.runtime ? `none, so boxsync brought ${box.runtime}: ${box.nodePath}` : `${box.node} at ${box.nodePath}`,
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

export const addCommand: Command = command({
  summary: "Give a box a name.",
  details: `An address is ${ADDRESS_FORMS}.`,
  input: Schema.Struct({ ...AddBoxRequest.fields, json: Json }),
  arguments: ["name", "address"],
  trailing: "command",
  examples: [
    ["A machine that ssh reaches", "boxsync box add build ssh://dev@build-host/srv/work"],
    ["A hosted sandbox that runs boxsync serve", "boxsync box add cloud https://box.example.com --token-env BOX_TOKEN"],
    ["A group of pods", "boxsync box add pool 'k8s://ci?selector=app=boxsync'"],
    ["Whatever a command reaches", "boxsync box add vm --root /tmp/work -- limactl shell default"],
  ],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const result = yield* addBox(request, output.call)
      output.result(result, (style) => [
        `${onBox(result.id, style)} Added to ${printable(result.file)}. Try it: boxsync box check ${result.id}`,
      ])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const listCommand: Command = command({
  summary: "List the boxes.",
  input: Schema.Struct({ json: Json }),
  examples: [["See the names, and which box is the default", "boxsync box list"]],
  run: (_, output) =>
    Effect.gen(function* () {
      const result = yield* listBoxes({}, output.call)
      output.result(result, (style) => listText(result, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const removeCommand: Command = command({
  summary: "Forget a named box, or delete a container's volume.",
  details: "A named box's files stay. A volume needs --force for work that only the box has.",
  input: Schema.Struct({ ...RemoveBoxRequest.fields, json: Json }),
  arguments: ["name"],
  examples: [
    ["Forget the box named build", "boxsync box remove build"],
    ["Delete a container and its volume", "boxsync box remove image://node:22"],
  ],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const result = yield* removeBox(request, output.call)
      const done = result.volume ? `Deleted the volume ${result.volume}` : `Removed from ${printable(result.file)}`
      output.result(result, (style) => [`${onBox(result.id, style)} ${done}.`])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const stopCommand: Command = command({
  summary: "End a container that boxsync started. Its files stay.",
  input: Schema.Struct({ ...StopBoxRequest.fields, json: Json }),
  arguments: ["id"],
  examples: [["End it now, with its jobs", "boxsync box stop image://node:22"]],
  run: ({ id }, output) =>
    Effect.gen(function* () {
      const result = yield* stopBox({ id }, output.call)
      output.result(result, (style) => [
        `${onBox(result.id, style)} ${result.wasRunning ? "Stopped" : "It was not running"}.`,
      ])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const checkCommand: Command = command({
  summary: "See whether a box answers, and what it can do.",
  input: Schema.Struct({ ...CheckBoxRequest.fields, json: Json }),
  arguments: ["id"],
  examples: [
    ["Check a named box", "boxsync box check build"],
    ["Try an address before you name it", "boxsync box check docker://dev"],
  ],
  run: ({ id }, output) =>
    Effect.gen(function* () {
      yield* nameBox(id, output)
      const result = yield* checkBox({ id }, output.call)
      output.result(result, (style) =>
        "boxes" in result ? groupText(result, (box) => checkText(box, style), style) : checkText(result, style),
      )
      return result.ok ? 0 : 1
    }).pipe(Effect.provide(oneShotLayer)),
})
