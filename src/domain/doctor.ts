import * as Schema from "effect/Schema"
import { BoxKind } from "./boxes.ts"
import { CheckRequest } from "./check.ts"
import { noteFields } from "./notes.ts"
import { field, optional, Strings } from "./schema.ts"
import { ToolResult } from "./setup.ts"

export const DoctorRequest = CheckRequest.pick("id", "localPath", "cmd", "base", "include", "exclude")
export type DoctorRequest = typeof DoctorRequest.Type

const Lines = Schema.Array(Schema.Struct({ dir: Schema.String, cmd: Schema.String }))

export const DoctorResult = Schema.Struct({
  ok: field(Schema.Boolean, "There are no faults."),
  id: field(Schema.String, "The box."),
  kind: field(BoxKind, "How the box is reached."),
  remotePath: optional(Schema.String, "Where the files are. If a fault kept them from the box, the lists are empty."),
  base: optional(Schema.String, "The commit that a check would compare with."),
  changedFiles: optional(Schema.Number, "How many files differ from it."),
  tools: field(Schema.Array(ToolResult), "The tools that your files ask for. A check would download a missing one."),
  steps: field(Lines, "What would set each tree up."),
  services: field(Strings, "The services that would start."),
  commands: field(Lines, "What would test it."),
  staysHome: field(Strings, "Ignored settings, top-level names of which nothing is sent, and what is excluded."),
  faults: field(Strings, "What would keep a check from a verdict, each with its cure."),
  ...noteFields,
})
export type DoctorResult = typeof DoctorResult.Type
