import { type Ecosystem, foldersWith, textAt } from "../ecosystem.ts"
import { ranged } from "../wishes.ts"

/** `./...` stops at a nested module, so each module is a project, also under a `go.work`. */
export const go: Ecosystem = {
  name: "go",
  manifests: /(^|\/)go\.mod$/,
  sources: /\.go$/,
  testFiles: /_test\.go$/,
  folders: (manifests) => foldersWith(manifests, ["go.mod"]),
  testCommand: () => "go test ./...",
  kept: [],
  tools: (manifests, dir) => {
    const [, minor, patch] = /^go +1\.(\d+)(\.\d+)?/m.exec(textAt(manifests, dir, "go.mod")) ?? []
    if (minor === undefined) return []
    // A first release has had its ".0" since 1.21.
    const spec = `1.${minor}${patch ?? (Number(minor) < 21 ? "" : ".0")}`
    return ranged("go", `>=1.${minor}${patch ?? ""}`, spec).map((wish) => ({ ...wish, isStrict: true }))
  },
}
