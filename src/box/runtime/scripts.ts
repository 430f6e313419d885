// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell expansions
// What the box's shell does for the runtime. The rules at the top of ../shell/scripts.ts hold here too.
import type { RuntimeFault } from "../../domain/errors.ts"
import { shellLine } from "../../domain/text.ts"
import { HELD_PREFIX, RUNTIME_FLAGS, RUNTIME_FOLDER, RUNTIME_VARIABLES } from "../../wire/install.ts"
import { BUILDS, type Build, RUNTIME_VERSION, TAR_HEADER_BYTES } from "./builds.ts"

/** `damaged`: what arrived is not what was sent. */
export type BoxSideFault = Exclude<RuntimeFault, "fetch" | "hash"> | "damaged"

/** What the box answers. A fault ends its shell. */
export const marker = (word: BoxSideFault | "ready" | "more" | "packed" | "plain" | `needs-${string}`): string =>
  `boxsync-runtime:${word}`

const TOOLS = "uname mkdir chmod mv rm ls cat head tail wc"
/** Clients of two versions may share a box. */
const RUNTIMES_KEPT = 2
/** A draft that has not grown for this long was left by a shell that was killed. */
const ABANDONED_MINUTES = 10

const fail = (fault: BoxSideFault): string => `{ echo ${marker(fault)}; exit 1; }`

/** Has no "bun" in it, so that a command's `pkill bun` leaves the agent alone. */
export const RUNTIME_PREFIX = `${RUNTIME_FOLDER}/boxsync-${RUNTIME_VERSION}-`

const holdVariable = ([name, value]: [string, string | undefined]): string =>
  `[ "\${${name}+set}" ] && export ${HELD_PREFIX}${name}="$${name}"; ${value ? `export ${name}=${value}` : `unset ${name}`}`

/** Defines `_run`, which makes this shell the runtime at `$_n`. Bun cannot start in a folder that has been deleted. */
const DEFINE_RUN = `_run() { ${Object.entries(RUNTIME_VARIABLES).map(holdVariable).join("; ")}; exec "$_n" --cwd=/ ${RUNTIME_FLAGS.join(" ")} "$@"; }`

const LOAD_FILE =
  'const f = process.argv[1]; Function("require", "__dirname", require("fs").readFileSync(f, "utf8"))(require, require("path").dirname(f))'

/** Defines `_start`, which runs a script file on the runtime. Bun's own loader loses a path that holds `?` or `\`. */
export const DEFINE_START = `${DEFINE_RUN}; _start() { _run --eval ${shellLine([LOAD_FILE])} "$@"; }`

/** Has the program at `$_n` hash itself, which also shows that it runs here. */
const OWN_HASH = `$(_run -e ${shellLine([
  'console.log(require("crypto").createHash("sha256").update(require("fs").readFileSync(process.argv0)).digest("hex"))',
])} </dev/null 2>&1)`

/** The loader may have put warnings before the hash. */
const IS_PINNED = '[ "${_s%$_h}" != "$_s" ]'

const FIND_PLATFORM = [
  "_u=$(uname -sm)",
  "case $_u in *\\ x86_64) _k=x64 _l=/lib64/ld-linux-x86-64.so.2;; *\\ aarch64|*\\ arm64) _k=aarch64 _l=/lib/ld-linux-aarch64.so.1;; *) _k=;; esac",
  // Each C library can be installed beside the other, and only Alpine prefers musl then.
  'case $_u in Darwin*) _k=darwin-$_k;; Linux*) if [ -e "$_l" ] && [ ! -e /etc/alpine-release ]; then _k=linux-$_k; elif [ -e "/lib/ld-musl-${_u#* }.so.1" ]; then _k=linux-$_k-musl; else _u="$_u${_k:+, with neither glibc nor musl}"; fi;; esac',
  `case $_k in ${BUILDS.map(({ platform, sha256 }) => `${platform}) _h=${sha256};;`).join(" ")} *) echo "It is $_u."; ${fail("platform")};; esac`,
]

/**
 * Answers `ready` if the box has a sound runtime, which is then at `$_n`. Otherwise it says which build it needs, once it
 * has seen that a program can be written and run there: that spares a fetch and an upload that would be in vain.
 */
export const probeScript = (draftId: string): string =>
  [
    `{ for _n in ${TOOLS}; do command -v $_n >/dev/null || { echo "It has no $_n."; ${fail("tools")}; }; done`,
    ...FIND_PLATFORM,
    `case $_k in linux*) [ -e /proc/self/maps ] || { echo "/proc is not mounted."; ${fail("unrunnable")}; };; esac`,
    DEFINE_RUN,
    `_p=$_r/${RUNTIME_FOLDER} _f=$_r/${RUNTIME_PREFIX}$_k`,
    "_n=$_f",
    `if [ -x "$_n" ] && { _s=${OWN_HASH} && ${IS_PINNED}; } 2>/dev/null; then echo ${marker("ready")}; else _n=$_p/draft-${draftId}`,
    `trap 'rm -f "$_p/draft-${draftId}"' EXIT`,
    "trap 'exit 1' HUP INT TERM PIPE",
    `find "$_p" -name 'draft-*' -mmin +${ABANDONED_MINUTES} -exec rm -f {} + 2>/dev/null`,
    `(umask 077 && mkdir -p "$_p") && echo '#!/bin/sh' | cat >"$_n" && chmod 755 "$_n" || ${fail("disk")}`,
    `"$_n" </dev/null || ${fail("noexec")}`,
    `echo ${marker("needs-$_k")}; fi; }\n`,
  ].join("; ")

/**
 * Says whether it takes the archive `packed` or `plain`, then reads it in pieces, and answers `more` to each. A piece is a
 * line with its length and then its bytes, and an empty line ends them. `head` may read past its count, so the next piece
 * must wait for the answer. The program gets its name only once it has proved whole.
 */
export const receiveScript = ({ bytes }: Build): string =>
  [
    `{ if command -v gzip >/dev/null; then _z='gzip -dc'; echo ${marker("packed")}; else _z=cat; echo ${marker("plain")}; fi`,
    `{ while read -r _c && [ "$_c" ] && head -c "$_c"; do echo ${marker("more")} >&3; done` +
      ' | { $_z || rm -f "$_n"; }' +
      ` | tail -c +${TAR_HEADER_BYTES + 1} | { head -c ${bytes} >"$_n" && cat >/dev/null; }; } 3>&1 || ${fail("disk")}`,
    `[ -f "$_n" ] && [ $(wc -c <"$_n") -eq ${bytes} ] || ${fail("damaged")}`,
    // musl names the missing library first, and then each of its symbols.
    `_s=${OWN_HASH} || { printf '%s\\n' "$_s" | head -n 2; ${fail("unrunnable")}; }`,
    `${IS_PINNED} || ${fail("damaged")}`,
    `mv -f "$_n" "$_f" || ${fail("disk")}`,
    "trap - EXIT HUP INT TERM PIPE",
    "_n=$_f",
    `(cd "$_p" && rm -f $(ls -t boxsync-* | tail -n +${RUNTIMES_KEPT + 1}))`,
    `echo ${marker("ready")}; }\n`,
  ].join("; ")
