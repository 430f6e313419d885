import { spawn } from "node:child_process"
import { once } from "node:events"
import { Readable } from "node:stream"
import { buffer, text } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"

const PULSE_MS = 500

type GitInput = string | Buffer | AsyncIterable<string | Buffer>

/** Whatever somebody has set up in the repository, a sync runs none of it. */
const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false"]
/** All that a sync stores is in packs, which another tree can share, and is stored quickly. */
const PACKING = ["fastimport.unpackLimit=0", "pack.compression=1"]

/** The box's git, aimed at one tree, whatever the environment and the box's own settings say. */
export class BoxGit {
  readonly gitDir: string

  constructor(
    readonly folder: string,
    private readonly signal: AbortSignal,
    /** Called now and then while git works. */
    private readonly pulse: () => void,
  ) {
    this.gitDir = `${folder}/.git`
  }

  /** Gives what git printed. It throws `ENOENT` if the box has no git. */
  async run(args: ReadonlyArray<string>, input: GitInput = "", answers: ReadonlyArray<number> = []): Promise<Buffer> {
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(?!EXEC_PATH$)/.test(name))),
      GIT_DIR: this.gitDir,
      GIT_WORK_TREE: this.folder,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_NO_LAZY_FETCH: "1",
      LC_ALL: "C",
    }
    const place = args[0] === "version" ? [] : ["-C", this.folder]
    const git = spawn("git", [...place, ...[...SETTINGS, ...PACKING].flatMap((one) => ["-c", one]), ...args], {
      env,
      signal: this.signal,
    })
    const timer = setInterval(this.pulse, PULSE_MS)
    try {
      // Git may exit before it has read its input, and then its own words tell why.
      const feeding = pipeline(Readable.from(input), git.stdin).then(
        () => undefined,
        (cause: NodeJS.ErrnoException) => cause,
      )
      const [[code], output, said, fault] = await Promise.all([
        once(git, "close"),
        buffer(git.stdout),
        text(git.stderr),
        feeding,
      ])
      if (code === 0 || answers.includes(code)) return output
      if (fault?.path !== undefined) throw fault
      throw new Error(`git ${args[0]} failed in ${this.folder} on the box: ${said.trim().slice(-2000)}`)
    } finally {
      clearInterval(timer)
    }
  }
}
