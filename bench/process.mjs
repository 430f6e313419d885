import { spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"

/** Runs a program to its end and gives its output. It rejects unless the exit code is 0. */
export const run = async ([program, ...args], options = {}) => {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options })
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  if (code !== 0) throw new Error(`${[program, ...args].join(" ")} exited with ${code}:\n${stderr}${stdout}`)
  return stdout
}

/** The argv for a script whose `$1`, `$2`… are `args`. */
export const script = (line, ...args) => ["bash", "-o", "pipefail", "-ec", line, "bash", ...args]

export const remove = (...paths) => run(["rm", "-rf", "--", ...paths])

export const commitAll = (folder) =>
  run(
    script("git init -q -b main && git add -A && git -c user.name=b -c user.email=b@example.invalid commit -qm base"),
    { cwd: folder },
  )

/** Gathers what must be undone, and undoes it, last first. */
export class Cleanup {
  #steps = []

  add(step) {
    this.#steps.push(step)
  }

  async run() {
    while (this.#steps.length > 0) await Promise.resolve().then(this.#steps.pop()).catch(console.error)
  }
}
