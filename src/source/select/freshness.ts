import { statSync } from "node:fs"
import { codeOf } from "../../domain/text.ts"
import { stampKey } from "../../fs/disk.ts"
import { isRacyAt } from "../../fs/hash.ts"

const stampOf = (file: string): { readonly text: string | undefined; readonly ctimeMs: number } => {
  try {
    const stats = statSync(file, { throwIfNoEntry: false })
    // A folder in place of a ref holds other refs, which do not matter.
    if (stats === undefined || (stats.isDirectory() && !file.endsWith("/"))) return { text: "ENOENT", ctimeMs: 0 }
    return { text: stampKey(stats), ctimeMs: stats.ctimeMs }
  } catch (cause) {
    return { text: codeOf(cause), ctimeMs: 0 }
  }
}

/** The files and conditions that a selection was made from. Once one of them changes, it must be made again. */
export class Freshness {
  private readonly startedAt = Date.now()
  private readonly stamps = new Map<string, string | undefined>()
  private readonly checks: Array<() => boolean> = []
  private hasExpired = false

  /** Call this before the files are read. A folder ends in `/`. If the files are not known, nothing stays current. */
  willRead(files: Iterable<string> | undefined): void {
    if (files === undefined) this.expire()
    for (const file of files ?? []) this.stamp(file, Date.now())
  }

  /** For files that only reading could find, such as git's settings. */
  didRead(files: Iterable<string>): void {
    for (const file of files) this.stamp(file, this.startedAt)
  }

  dependsOn(check: () => boolean): void {
    this.checks.push(check)
  }

  expire(): void {
    this.hasExpired = true
  }

  isCurrent(): boolean {
    try {
      this.hasExpired ||= !this.checks.every((check) => check())
    } catch {
      // Selecting afresh will report what went wrong.
      this.hasExpired = true
    }
    for (const [file, text] of this.stamps) this.hasExpired ||= stampOf(file).text !== text
    return !this.hasExpired
  }

  private stamp(file: string, readAt: number): void {
    if (this.stamps.has(file)) return
    const { text, ctimeMs } = stampOf(file)
    this.stamps.set(file, text)
    if (isRacyAt(ctimeMs, readAt)) this.expire()
  }
}
