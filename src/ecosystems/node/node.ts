import { type RelPath, TOP } from "../../domain/path.ts"
import { type Ecosystem, foldersWith, type Manifests, parsed, textAt, textsIn, valueAt } from "../ecosystem.ts"
import { install, installerOf, YARN_STATE } from "./install.ts"
import { NODE_MODULES } from "./lockfiles.ts"
import { dependenciesOf, PACKAGE_FILE, PNPM_WORKSPACE, packageAt } from "./package.ts"
import { scriptCommand } from "./scripts.ts"
import { testSettingsBack } from "./test-settings.ts"
import { tools } from "./tools.ts"

/** Many a `package.json` only says which kind of module the files beside it are. */
const isPackage = (manifests: Manifests, dir: RelPath): boolean => {
  const manifest = packageAt(manifests, dir)
  const hasWork = dependenciesOf(manifest).length + Object.keys(manifest.scripts).length > 0
  return dir === TOP || hasWork || manifest.workspaces !== undefined
}

export const node: Ecosystem = {
  name: "node",
  manifests:
    /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|bunfig\.toml|binding\.gyp|\.(npmrc|yarnrc(\.yml)?|pnpmfile\.[cm]js|nvmrc|node-version))$|(^|\/)(patches|\.yarn)\/|\.(patch|tgz|tar|tar\.gz)$/,
  sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
  testFiles:
    /(^|\/)(([^/]*[._-](test|spec)s?|test-[^/]*|tests?)\.[cm]?[jt]sx?|[^/]*\.(test|spec)-d\.ts)$|(^|\/)(tests?|__tests__)\/(.*\/)?[^/]+\.[cm]?[jt]sx?$/,
  testSupport:
    /(^|\/)((vitest|jest|ava|playwright|karma)\.([\w-]+\.)*(config|conf|setup|workspace|projects)(\.[\w-]+)*\.\w+|\.mocharc(\.\w+)?|setup-?[tT]ests?\.\w+|test-setup\.\w+|\.taprc)$/,
  testSettingsBack,
  folders: (manifests) => [
    ...foldersWith(manifests, [PACKAGE_FILE]).filter((dir) => isPackage(manifests, dir)),
    ...foldersWith(manifests, [PNPM_WORKSPACE]),
  ],
  members: (manifests, dir, parseYaml) => [
    ...(packageAt(manifests, dir).workspaces ?? []),
    ...textsIn(valueAt(parsed(parseYaml, textAt(manifests, dir, PNPM_WORKSPACE)), "packages")),
  ],
  testCommand: (manifests, dir) => scriptCommand(manifests, dir, "test"),
  kept: [NODE_MODULES, ...YARN_STATE],
  caches: /(^|\/)node_modules\/\.(cache|tmp|vite|vite-temp|vitest|vitest-cache)$/,
  restless: /(^|\/)(node_modules\/\.pnpm-workspace-state[^/]*|\.yarn\/install-state\.gz)$/,
  tools,
  install,
  installerOf,
}
