import type { RelPath } from "../../domain/path.ts"
import {
  type Ecosystem,
  exclusionsIn,
  foldersWith,
  type Manifests,
  textAt,
  textsIn,
  tomlAt,
  valueAt,
} from "../ecosystem.ts"
import { pinnedIn } from "../wishes.ts"

const workspaceAt = (manifests: Manifests, dir: RelPath): unknown =>
  valueAt(tomlAt(manifests, dir, "Cargo.toml"), "workspace")

export const rust: Ecosystem = {
  name: "rust",
  manifests: /(^|\/)(Cargo\.toml|rust-toolchain(\.toml)?)$/,
  sources: /\.rs$/,
  testFiles: /(^|\/)tests\/([^/]+|[^/]+\/main)\.rs$|(^|\/|_)tests?\.rs$/,
  testSupport: /(^|\/)\.config\/nextest\.toml$/,
  folders: (manifests) => foldersWith(manifests, ["Cargo.toml"]),
  // A crate that a member depends on is a member without being listed.
  members: (manifests, dir) => {
    const workspace = workspaceAt(manifests, dir)
    return workspace === undefined ? [] : ["**", ...exclusionsIn(workspace)]
  },
  // By itself, cargo stops at the first binary that fails, and leaves out the members of a workspace that is a package too.
  testCommand: (manifests, dir) => {
    const workspace = workspaceAt(manifests, dir)
    const hasMore = workspace !== undefined && valueAt(workspace, "default-members") === undefined
    return `cargo test --no-fail-fast${hasMore ? " --workspace" : ""}`
  },
  kept: ["target"],
  tools: (manifests, dir) =>
    ["rust-toolchain", "rust-toolchain.toml"].flatMap((name) => {
      const [channel] = textsIn(valueAt(tomlAt(manifests, dir, name), "toolchain", "channel"))
      return pinnedIn("rust", channel ?? textAt(manifests, dir, name).replace(/\[.*/s, ""))
    }),
}
