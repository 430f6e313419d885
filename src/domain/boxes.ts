import * as Schema from "effect/Schema"
import { BoxId, field, optional, Text } from "./schema.ts"

export const BoxKind = Schema.Literal(
  "local",
  "sandbox",
  "image",
  "devcontainer",
  "dir",
  "ssh",
  "docker",
  "podman",
  "k8s",
  "http",
  "command",
)
export type BoxKind = typeof BoxKind.Type

/** The boxes that boxsync makes, to keep commands from the user's files. */
export const ISOLATED_KINDS: ReadonlyArray<string> = ["sandbox", "image", "devcontainer"]

/** What the box list holds under a name. */
export const BoxEntry = Schema.Struct({
  address: optional(Text, "Where the box is, such as ssh://host or docker://name. Or a group, such as a,b,c."),
  command: optional(
    Schema.Array(Schema.String),
    "In place of an address: a command that runs its further arguments on the box, with stdin and stdout attached.",
  ),
  root: optional(Text, "With a command: the box's work folder."),
  node: optional(Text, "The Node program on the box, if boxsync does not find it by itself."),
  tokenEnv: optional(Text, "For an HTTP box: the variable that holds its token. The default is BOXSYNC_TOKEN."),
  allowHttp: optional(Schema.Boolean, "Allow plain http to another machine. The token and files go unencrypted."),
})
export type BoxEntry = typeof BoxEntry.Type

const Name = field(Text, "The box's name.")

export const AddBoxRequest = Schema.Struct({ name: Name, ...BoxEntry.fields })
export type AddBoxRequest = typeof AddBoxRequest.Type

export const RemoveBoxRequest = Schema.Struct({
  name: field(Text, "The box's name, or the address of a container that boxsync made."),
  force: optional(Schema.Boolean, "Delete a container's volume though it holds work that no sync or step wrote."),
})
export type RemoveBoxRequest = typeof RemoveBoxRequest.Type

/** The result of adding or removing a box. */
export const BoxChange = Schema.Struct({
  ok: Schema.Literal(true),
  id: Name,
  file: field(Schema.String, "The file that holds the box list."),
  volume: optional(Schema.String, "The volume that was deleted. The box list is then as it was."),
})
export type BoxChange = typeof BoxChange.Type

export const StopBoxRequest = Schema.Struct({ id: BoxId })
export type StopBoxRequest = typeof StopBoxRequest.Type

export const StoppedBox = Schema.Struct({
  ok: Schema.Literal(true),
  id: field(Schema.String, "The box."),
  wasRunning: field(Schema.Boolean, "Whether it had a container to end."),
})
export type StoppedBox = typeof StoppedBox.Type

export const BoxList = Schema.Struct({
  boxes: Schema.Array(
    Schema.Struct({
      id: field(Schema.String, "What to pass as the box."),
      kind: field(Schema.Literal(...BoxKind.literals, "group"), "How the box is reached, or that it is a group."),
      default: field(Schema.Boolean, "Whether calls that name no box go here."),
      running: optional(Schema.Boolean, "For a container that boxsync starts: whether it is up."),
    }),
  ),
})
export type BoxList = typeof BoxList.Type

export const CheckBoxRequest = Schema.Struct({ id: BoxId })
export type CheckBoxRequest = typeof CheckBoxRequest.Type

export const CheckBoxResult = Schema.Struct({
  ok: field(Schema.Boolean, "The box answers and its root is writable."),
  id: field(Schema.String, "The box."),
  kind: field(BoxKind, "How the box is reached."),
  node: field(Schema.String, "The version of Node that runs boxsync's agent."),
  nodePath: field(Schema.String, "Where that Node is."),
  runtime: optional(
    Schema.String,
    "What boxsync brought, if the box has no Node. node is then the version that it imitates.",
  ),
  root: field(Schema.String, "The real path of the root."),
  writable: field(Schema.Boolean, "Whether the box's user may write in the root."),
  freeMB: optional(Schema.Number, "The free space in the root. Node before 18.15 cannot tell."),
  cloneMethod: optional(Schema.Literal("reflink", "copy"), "How a baseline gets its dependencies."),
  roundTripMs: field(Schema.Number, "The time of one message to the box and back."),
  problem: optional(Schema.String, "Why ok is false, and the cure."),
})
export type CheckBoxResult = typeof CheckBoxResult.Type

export const ServeRequest = Schema.Struct({
  root: field(Text, "The box's work folder."),
  host: optional(Text, "The address to listen on. The default is 127.0.0.1."),
  port: optional(
    Schema.Number.pipe(
      Schema.filter(
        (port) => (Number.isInteger(port) && port >= 0 && port <= 65_535) || "must be a whole number up to 65535",
      ),
    ),
    "The port to listen on. The default is a free one.",
  ),
})
export type ServeRequest = typeof ServeRequest.Type
