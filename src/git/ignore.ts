import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { child, enclosing, parentOf, type RelPath, TOP, under } from "../domain/path.ts"
import type { FoundPath, SelectError } from "../domain/selection.ts"
import { codeOf } from "../domain/text.ts"
import type { PathRule } from "../domain/why.ts"
import { NODE_MODULES } from "../ecosystems/node/lockfiles.ts"
import { keyOf, quietly, readTextIfPresent } from "../fs/disk.ts"
import { DiskView } from "../fs/disk-view.ts"
import { inSlices, onDisk } from "../fs/service.ts"
import { type GitOptions, gitFailure } from "./process.ts"
import { asRecords, recordsOf } from "./records.ts"
import { type Repository, scratchFolder, withWorkTree } from "./repository.ts"
import { userGitFile, withoutHooks } from "./settings.ts"
import { failIfUnreadable } from "./worktree.ts"

const MOST_REMEMBERED = 20_000

const fingerprint = (file: string): string | undefined => {
  try {
    return readFileSync(file, "latin1")
  } catch (cause) {
    // Whether an unreadable file is an error is left to git.
    return codeOf(cause)
  }
}

/** The `.gitignore` files as they are now, read on the way to each folder. Paths count from the repository's top. */
class RuleFiles {
  readonly texts = new Map<RelPath, Buffer>()
  private readonly keys = new Map<RelPath, string>()
  private readonly disk: DiskView

  constructor(
    private readonly repository: Repository,
    private readonly hidden: ReadonlyMap<RelPath, Buffer>,
  ) {
    this.disk = new DiskView(repository.top)
  }

  /** Changes whenever a rule that holds in `folder` does. */
  keyIn(folder: RelPath): string {
    let key = this.keys.get(folder)
    if (key === undefined) {
      key = folder === TOP ? keyOf(this.repository.outerFiles.ignores.map(fingerprint)) : this.keyIn(parentOf(folder))
      const file = child(folder, ".gitignore")
      const text = this.disk.read(file) ?? this.hidden.get(file)
      if (text !== undefined) {
        this.texts.set(file, text)
        key = keyOf(key, file, text.toString("latin1"))
      }
      this.keys.set(folder, key)
    }
    return key
  }
}

/** The `.gitignore` files that a sparse checkout keeps off the disk. Git still obeys them. */
const readHidden = ({ git, top, config }: Repository): Effect.Effect<ReadonlyMap<RelPath, Buffer>, SelectError> =>
  Effect.gen(function* () {
    const hidden = new Map<RelPath, Buffer>()
    // Cone mode hides whole folders, so a hidden .gitignore only matches paths that are hidden too.
    if (!config.isOn("core.sparsecheckout") || config.isOn("core.sparsecheckoutcone")) return hidden
    const listed = yield* git.run(top, ["ls-files", "-z", "-t", "--", ":(glob)**/.gitignore"])
    for (const record of recordsOf(listed.stdout).filter((record) => record.startsWith("S"))) {
      const file = record.slice(2) as RelPath
      hidden.set(file, (yield* git.run(top, ["cat-file", "blob", `:0:${file}`])).stdout)
    }
    return hidden
  })

/**
 * Asks git in a scratch working tree that holds only the rules and the folders in question. In the real one it would
 * judge a path by what is there locally, and give up at the first that lies beyond a link.
 */
const askGit = (
  repository: Repository,
  texts: ReadonlyMap<RelPath, Buffer>,
  asked: ReadonlyArray<FoundPath>,
  setUp = (scratch: string): Effect.Effect<GitOptions, SelectError> =>
    Effect.succeed(withWorkTree(repository, scratch)),
): Effect.Effect<Array<PathRule | undefined>, SelectError> =>
  Effect.gen(function* () {
    const scratch = yield* scratchFolder(repository)
    yield* inSlices(async (slices) => {
      for (const [file, text] of texts) {
        mkdirSync(under(scratch, parentOf(file)), { recursive: true })
        writeFileSync(under(scratch, file), text)
      }
      for (const { path, isFolder } of asked) {
        // The box may have a folder named .gitignore where we have the file. Creating that folder here would fail.
        if (isFolder && enclosing(path, texts) === undefined) mkdirSync(under(scratch, path), { recursive: true })
        if (slices.isOver()) await slices.pause()
      }
    })
    const args = ["check-ignore", "--no-index", "--verbose", "--non-matching", "--stdin", "-z"]
    const { stdout, stderr } = yield* repository.git.run(scratch, args, {
      // Without `./`, a name that starts with a colon is read as pathspec magic.
      input: asRecords(asked.map(({ path }) => `./${path}`)),
      ...(yield* setUp(scratch)),
      answers: [1],
    })
    yield* failIfUnreadable(repository, stderr)
    const records = recordsOf(stdout)
    if (records.length !== asked.length * 4) return yield* gitFailure(repository.top, args, "its answer was cut short.")
    return asked.map((_, at) => {
      const [source = "", line, pattern = ""] = records.slice(at * 4, at * 4 + 3)
      const file = resolve(repository.top, source)
      const shown = file.startsWith(`${repository.top}/`) ? relative(repository.folder, file) : file
      return source === "" ? undefined : { file: shown, line: Number(line), pattern }
    })
  }).pipe(Effect.scoped)

/** A rule that starts with `!` takes a path back in. */
export const isIgnoring = (rule: PathRule | undefined): rule is PathRule =>
  rule !== undefined && !rule.pattern.startsWith("!")

/** For each path, the ignore rule that decides it now, if any. The path need not exist, and may be tracked. */
export type IgnoreRules = (found: ReadonlyArray<FoundPath>) => Effect.Effect<Array<PathRule | undefined>, SelectError>

/** Answers are cached under the content of the rule files that they came from. */
export const ignoreRules = (repository: Repository): IgnoreRules => {
  const remembered = new Map<string, PathRule | undefined>()
  let hidden: ReadonlyMap<RelPath, Buffer> | undefined
  return (found) =>
    Effect.gen(function* () {
      hidden ??= yield* readHidden(repository)
      const files = new RuleFiles(repository, hidden)
      const questions = yield* onDisk(() =>
        found.map(({ path: below, isFolder }) => {
          const path = child(repository.prefix, below)
          const key = `${files.keyIn(parentOf(path))} ${isFolder} ${path}`
          return { path, isFolder, key, isOpen: !remembered.has(key), rule: remembered.get(key) }
        }),
      )
      const open = questions.filter(({ isOpen }) => isOpen)
      const rules = open.length === 0 ? [] : yield* askGit(repository, files.texts, open)
      if (remembered.size > MOST_REMEMBERED) remembered.clear()
      for (const [at, question] of open.entries()) {
        question.rule = rules[at]
        remembered.set(question.key, question.rule)
      }
      return questions.map(({ rule }) => rule)
    })
}

/** The user's ignore file and then the repository's, as one text. */
const readOuterRules = ({ git, top, commonDir }: Repository): Effect.Effect<string, SelectError> =>
  Effect.map(git.run(top, ["config", "-z", "--path", "--get", "core.excludesFile"], { answers: [1] }), ({ stdout }) =>
    [recordsOf(stdout)[0] ?? userGitFile(git, "ignore"), `${commonDir}/info/exclude`]
      .map((file) => quietly(() => readTextIfPresent(resolve(top, file))) ?? "")
      .join("\n"),
  )

/** A copy of today's rules, which still answers when their files, or the repository itself, have gone. */
export const copyIgnoreRules = (
  repository: Repository,
): Effect.Effect<{ readonly key: string; readonly ignoreRules: IgnoreRules }, SelectError> =>
  Effect.gen(function* () {
    const { git, folder, prefix, config } = repository
    const files = new RuleFiles(repository, yield* readHidden(repository))
    // The `-x` finds a `.gitignore` that ignores itself, as a virtual environment's does.
    const list = [
      "ls-files",
      "-z",
      "-co",
      "--exclude-standard",
      "-x",
      "!.gitignore",
      "-x",
      NODE_MODULES,
      "--",
      ":(glob)**/.gitignore",
    ]
    const [listed, outer] = yield* Effect.all([git.run(folder, list), readOuterRules(repository)], { concurrency: 2 })
    const folders = [
      prefix,
      ...recordsOf(listed.stdout)
        .sort()
        .map((file) => parentOf(child(prefix, file))),
    ]
    const key = yield* onDisk(() =>
      keyOf(
        outer,
        folders.map((at) => files.keyIn(at)),
      ),
    )
    const setUp = (scratch: string): Effect.Effect<GitOptions, SelectError> =>
      Effect.gen(function* () {
        yield* git.run(scratch, ["init", "-q", "--template="], { config: withoutHooks(config) })
        yield* onDisk(() => writeFileSync(`${scratch}/.git/outer`, outer))
        return { config: ["core.excludesFile=.git/outer", `core.ignoreCase=${config.isOn("core.ignorecase")}`] }
      })
    const fromTop = ({ path, isFolder }: FoundPath): FoundPath => ({ path: child(prefix, path), isFolder })
    return { key, ignoreRules: (found) => askGit(repository, files.texts, found.map(fromTop), setUp) }
  })
