import { type Ecosystem, foldersWith } from "../ecosystem.ts"

/** `./...` stops at a nested module, so each module is a project, also under a `go.work`. */
export const go: Ecosystem = {
  name: "go",
  manifests: /(^|\/)go\.mod$/,
  sources: /\.go$/,
  testFiles: /_test\.go$/,
  folders: (manifests) => foldersWith(manifests, ["go.mod"]),
  testCommand: () => "go test ./...",
  kept: [],
}
