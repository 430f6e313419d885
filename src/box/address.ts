import { posix } from "node:path"
import * as Either from "effect/Either"

interface Rooted<Kind extends string> {
  readonly kind: Kind
  /** Absolute, or below `~`. */
  readonly root: string
  readonly node?: string | undefined
}

export type FolderAddress = Rooted<"local" | "dir">
export type SandboxAddress = Rooted<"sandbox">
export type ContainerAddress = Rooted<"docker" | "podman"> & { readonly container: string }
export type CommandAddress = Rooted<"command"> & { readonly argv: ReadonlyArray<string> }

/** A container that boxsync starts. `folder` is the project that has the `devcontainer.json`. */
export type MadeAddress =
  (Rooted<"image"> & { readonly image: string }) | (Rooted<"devcontainer"> & { readonly folder: string })

export interface SshAddress extends Rooted<"ssh"> {
  readonly user: string | undefined
  readonly host: string
  readonly port: string | undefined
}

export interface PodAddress extends Rooted<"k8s"> {
  readonly namespace: string
  readonly pod: string
  readonly container: string | undefined
}

export interface HttpAddress {
  readonly kind: "http"
  /** Without a trailing slash. */
  readonly url: string
  readonly tokenEnv: string
}

/** Where a box is. */
export type Address =
  | FolderAddress
  | SandboxAddress
  | MadeAddress
  | SshAddress
  | ContainerAddress
  | PodAddress
  | CommandAddress
  | HttpAddress

/** An address, or what is wrong with it. */
type ParsedAddress = Either.Either<Address, string>

export const SANDBOX = "sandbox"
export const DEVCONTAINER = "devcontainer"
export const MADE_ROOT = "/work"

export const isMade = (address: Address): address is MadeAddress =>
  address.kind === "image" || address.kind === "devcontainer"

/** The id that means this box from any folder. */
export const idOfMade = (address: MadeAddress): string =>
  address.kind === "image" ? `image://${address.image}` : `${DEVCONTAINER}:${address.folder}`

/** Podman would take `dir:/path` and the like for files of this machine. */
export const IMAGE_NAME = /^\w[\w.-]*(?::\d+(?=\/))?(?:\/\w[\w.-]*)*(?::\w[\w.-]*)?(?:@sha256:[\da-f]{64})?$/

export const TOKEN_VARIABLE = "BOXSYNC_TOKEN"

export const ADDRESS_FORMS =
  "sandbox, image://name, devcontainer, dir:/path, ssh://[user@]host[:port][/root], docker://name[/root], podman://name[/root], " +
  "k8s://namespace/pod[:container][/root] or https://host[:port][/prefix]"

// No name may start with a dash, which the client program would read as an option.
const NAME = String.raw`\w[\w.-]*`
// A root is taken as typed, with no percent-decoding, so that any folder can be named.
const ROOT = "(?<root>/[^\\0]*)?"
const SSH = new RegExp(
  String.raw`^(?:(?<user>\w[\w.@+\\-]*)@)?(?:(?<host>${NAME})|\[(?<ip>[\da-fA-F:.]+(?:%\w+)?)\])(?::(?<port>\d{1,5}))?${ROOT}$`,
)
const CONTAINER = new RegExp(`^(?<container>${NAME})${ROOT}$`)
const POD = new RegExp(`^(?<namespace>${NAME})/(?<pod>${NAME})(?::(?<container>${NAME}))?${ROOT}$`)
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/

/** `~` stands for a path of unknown depth, so a `..` after it must stay. */
export const tidyRoot = (root: string): string => {
  if (!root.startsWith("~")) return posix.resolve(root)
  const below = posix.join(".", root.slice(1), ".")
  return below === "." ? "~" : `~/${below}`
}

const rootOr = (usual: string, given = "/"): string => {
  const root = tidyRoot(given.replace(/^\/~(?=\/|$)/, "~"))
  return root === "/" ? usual : root
}

const misshapen = (form: string): ParsedAddress =>
  Either.left(`The address must look like ${form}, and no name in it may start with "-".`)

const parseSsh = (rest: string): ParsedAddress => {
  const { user, ip, host = ip, port, root } = SSH.exec(rest)?.groups ?? {}
  if (host === undefined) return misshapen("ssh://[user@]host[:port][/root]")
  if (Number(port) < 1 || Number(port) > 65_535) return Either.left("The port must be between 1 and 65535.")
  return Either.right({ kind: "ssh", user, host, port, root: rootOr("~/boxsync", root) })
}

const parseContainer = (kind: ContainerAddress["kind"], rest: string): ParsedAddress => {
  const { container, root } = CONTAINER.exec(rest)?.groups ?? {}
  if (container === undefined) return misshapen(`${kind}://name[/root]`)
  return Either.right({ kind, container, root: rootOr("/work", root) })
}

const parsePod = (rest: string): ParsedAddress => {
  const { namespace, pod, container, root } = POD.exec(rest)?.groups ?? {}
  if (namespace === undefined || pod === undefined) return misshapen("k8s://namespace/pod[:container][/root]")
  return Either.right({ kind: "k8s", namespace, pod, container, root: rootOr("/work", root) })
}

// These messages never repeat the address, which may hold a secret that was put there by mistake.
const parseHttp = (text: string, allowHttp: boolean): ParsedAddress => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url === undefined || url.hostname.startsWith("-")) return misshapen("https://host[:port][/prefix]")
  if (url.username || url.password || url.search || url.hash)
    return Either.left(`The address may hold no user, password, query or fragment. Put the token in ${TOKEN_VARIABLE}.`)
  if (url.protocol === "http:" && !allowHttp && !LOOPBACK.test(url.hostname))
    return Either.left(
      `Plain http would send the token and your files to ${url.hostname} unencrypted. Use https, or on a network ` +
        "that you trust: boxsync box add NAME ADDRESS --allow-http",
    )
  return Either.right({ kind: "http", url: url.origin + url.pathname.replace(/\/+$/, ""), tokenEnv: TOKEN_VARIABLE })
}

const parseFolder = (path: string): ParsedAddress =>
  path.startsWith("/") && !path.includes("\0")
    ? Either.right({ kind: "dir", root: tidyRoot(path) })
    : Either.left("A dir: address needs an absolute path, as in dir:/tmp/box.")

const parseDevcontainer = (path: string): ParsedAddress =>
  path.startsWith("/") && !path.includes("\0")
    ? Either.right({ kind: "devcontainer", folder: tidyRoot(path), root: MADE_ROOT })
    : Either.left("Pass devcontainer alone, or with a project's absolute path, as in devcontainer:/src/app.")

/** Where the sandbox lies, and whose dev container is meant, depend on the caller. They are left for `resolve.ts` to fill in. */
export const parseAddress = (text: string, allowHttp = false): ParsedAddress => {
  if (text === SANDBOX) return Either.right({ kind: "sandbox", root: "" })
  if (text === DEVCONTAINER) return Either.right({ kind: "devcontainer", folder: "", root: MADE_ROOT })
  if (text.startsWith(`${DEVCONTAINER}:`)) return parseDevcontainer(text.slice(DEVCONTAINER.length + 1))
  if (text.startsWith("dir:")) return parseFolder(text.slice("dir:".length))
  const [start = "", scheme] = /^(\w+):\/\//.exec(text) ?? []
  const rest = text.slice(start.length)
  switch (scheme) {
    case "ssh":
      return parseSsh(rest)
    case "docker":
    case "podman":
      return parseContainer(scheme, rest)
    case "image":
      return IMAGE_NAME.test(rest)
        ? Either.right({ kind: "image", image: rest, root: MADE_ROOT })
        : misshapen("image://name[:tag]")
    case "k8s":
      return parsePod(rest)
    case "http":
    case "https":
      return parseHttp(text, allowHttp)
    default:
      return Either.left(`An address is one of ${ADDRESS_FORMS}.`)
  }
}
