// What a sandbox gets of the user's variables and settings: the way to their mirrors, and no token. Only what is named
// here passes, so a secret under a new name stays out.
import { readFileSync } from "node:fs"
import * as Toml from "smol-toml"
import type { Environment } from "../../domain/caller.ts"
import { quietly } from "../../fs/disk.ts"

/** Takes the user, password and query out of each address in a value. A proxy's may have no scheme. */
const withoutLogins = (value: string): string =>
  value.replace(/(^|:\/\/|\s)[^\s/]*@/g, "$1").replace(/(:\/\/[^\s"'?]*)\?[^\s"',|]*/g, "$1")

const PASSED_AS_THEY_ARE = new RegExp(
  `^(${[
    "LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLORTERM|NO_COLOR|FORCE_COLOR|CI|USER|LOGNAME",
    "(PYENV|RBENV|ASDF_[A-Z]+)_VERSION|RUSTUP_TOOLCHAIN|GOTOOLCHAIN|GOPRIVATE|GONOPROXY|GONOSUMDB",
    "COREPACK_INTEGRITY_KEYS|PIP_NO_INDEX|PIP_TRUSTED_HOST|BOXSYNC_JOURNAL",
  ].join("|")})$`,
)

const MIRROR_VARIABLE = new RegExp(
  `^(${[
    "(https?|all|no)_proxy|npm_config_(registry|proxy|https_proxy|noproxy)|COREPACK_NPM_REGISTRY",
    "YARN_(REGISTRY|NPM_REGISTRY_SERVER)|(PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|UV_PYTHON_INSTALL_MIRROR",
    "GOPROXY|GOSUMDB|RUSTUP_DIST_SERVER|CARGO_REGISTRIES_\\w+_INDEX|(NVM_)?NODEJS_ORG_MIRROR",
    "MISE_(NODE_MIRROR_URL|GO_DOWNLOAD_MIRROR|GO_REPO|URL_REPLACEMENTS)",
  ].join("|")})$`,
  "i",
)

const CERTIFICATES_VARIABLE =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT|(GIT_SSL|CARGO_HTTP)_CAINFO|npm_config_cafile)$/i

const variablesLike = (env: Environment, names: RegExp): Array<[string, string]> =>
  Object.entries(env).flatMap(([name, value]) => (value !== undefined && names.test(name) ? [[name, value]] : []))

export const passedVariables = (env: Environment): Record<string, string> =>
  Object.fromEntries([
    ...variablesLike(env, PASSED_AS_THEY_ARE),
    ...variablesLike(env, CERTIFICATES_VARIABLE),
    ...variablesLike(env, MIRROR_VARIABLE).map(([name, value]) => [name, withoutLogins(value)]),
  ])

/** Keeps the settings with these names, each with the indented lines that go on from it. */
const linesNamed =
  (names: RegExp) =>
  (text: string): string =>
    text
      .replace(/^\uFEFF|\r/g, "")
      .split(/\n(?![ \t]+\w+:\/\/)/)
      .filter((setting) => names.test(setting))
      .map((setting) => setting.replace(/(?<==|:\s).*/s, withoutLogins))
      .join("\n")

export const publicNpmrc = linesNamed(
  /^\s*((@[\w.-]+:)?registry|(https-|no)?proxy|cafile|strict-ssl|ignore-scripts|min-release-age|legacy-peer-deps|nodedir)\s*=/,
)

export const publicPipConf = linesNamed(/^\s*(\[\w+\]\s*$|((extra-)?index-url|trusted-host|proxy|cert)\s*[=:])/)

const TOML_SETTING = /^(registry|replace-with|index|(extra-)?index-url|url|name|default|explicit|proxy|cainfo)$/

const publicValues = (value: unknown): unknown => {
  if (typeof value === "string") return withoutLogins(value)
  if (Array.isArray(value)) return value.map(publicValues)
  if (typeof value !== "object" || value === null) return value
  const isKept = ([name, inner]: [string, unknown]): boolean =>
    TOML_SETTING.test(name) || (typeof inner === "object" && !Array.isArray(inner))
  const kept = Object.entries(value).filter(isKept)
  return Object.fromEntries(kept.map(([name, inner]) => [name, publicValues(inner)]))
}

const tablesNamed =
  (names: RegExp) =>
  (text: string): string => {
    const tables = Object.entries(Toml.parse(text.replace(/^\uFEFF/, ""))).filter(([name]) => names.test(name))
    return Toml.stringify(publicValues(Object.fromEntries(tables)))
  }

interface SettingsFile {
  readonly file: string
  /** Where the sandbox has what is public in it. Programs that look in each folder above their own find one in `/`. */
  readonly at: string
  /** The variable that leads its program there. */
  readonly variable?: string
  readonly publicPart: (text: string) => string
}

export const settingsFiles = (env: Environment, home: string): Array<SettingsFile> => {
  const config = env.XDG_CONFIG_HOME || `${home}/.config`
  const cargo = env.CARGO_HOME || `${home}/.cargo`
  const pip = { at: "/run/boxsync/pip.conf", variable: "PIP_CONFIG_FILE", publicPart: publicPipConf }
  return [
    {
      file: env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || `${home}/.npmrc`,
      at: "/run/boxsync/npmrc",
      variable: "npm_config_userconfig",
      publicPart: publicNpmrc,
    },
    {
      file: `${home}/.yarnrc.yml`,
      at: "/.yarnrc.yml",
      publicPart: linesNamed(/^(npmRegistryServer|https?Proxy|enableScripts):/),
    },
    // Of several files for one place, the last that exists counts.
    { file: `${home}/.pip/pip.conf`, ...pip },
    { file: `${config}/pip/pip.conf`, ...pip },
    ...(env.PIP_CONFIG_FILE ? [{ file: env.PIP_CONFIG_FILE, ...pip }] : []),
    { file: `${config}/uv/uv.toml`, at: "/run/boxsync/uv/uv.toml", publicPart: tablesNamed(/index/) },
    {
      file: env.GOENV || `${config}/go/env`,
      at: "/run/boxsync/go.env",
      variable: "GOENV",
      publicPart: linesNamed(/^GO(PROXY|SUMDB|PRIVATE|NOPROXY|NOSUMDB|TOOLCHAIN)=/),
    },
    {
      file: `${cargo}/config.toml`,
      at: "/.cargo/config.toml",
      publicPart: tablesNamed(/^(source|registries|http)$/),
    },
    { file: `${home}/.tool-versions`, at: "/.tool-versions", publicPart: linesNamed(/^\w/) },
  ]
}

/** Nothing if the file is absent or makes no sense. */
export const publicText = (file: string, publicPart: SettingsFile["publicPart"]): string | undefined =>
  quietly(() => `${publicPart(readFileSync(file, "utf8"))}\n`)

/** The files of authorities that these variables and settings name. */
export const certificateFiles = (env: Environment, settings: string): Array<string> => [
  ...variablesLike(env, CERTIFICATES_VARIABLE).map(([, file]) => file),
  ...(settings.match(/(?<=^\s*(cafile|cert|cainfo)\s*[=:]\s*"?)\/[^"\n]+/gm) ?? []),
]

/** Such a file may hold a private key too. */
export const onlyCertificates = (text: string): string =>
  text.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g)?.join("\n") ?? ""
