import { closeSync, fstatSync } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { Slices } from "../../domain/slices.ts"
import { ifPresent, lstatIfPresent, quietly, stampKey } from "../../fs/disk.ts"
import { openToRead } from "../../fs/hash.ts"
import { signatureOf } from "../../wire/signature.ts"

/** How much is signed before anybody has asked. It takes about half a second. */
const MOST_SIGNED_AHEAD = 128 * MB

interface SignedFile {
  /** Of the file's stats, before it was read. */
  readonly stamp: string
  readonly signature: Buffer
}

const sign = async (file: string, slices: Slices): Promise<SignedFile | undefined> => {
  const fd = ifPresent(() => openToRead(file))
  if (fd === undefined) return undefined
  try {
    const stats = fstatSync(fd)
    return { stamp: stampKey(stats), signature: await signatureOf(fd, stats.size, slices) }
  } finally {
    closeSync(fd)
  }
}

const ifCurrent = (file: string, signed: SignedFile | undefined): SignedFile | undefined =>
  signed?.stamp === stampKey(lstatIfPresent(file)) ? signed : undefined

/** The signatures of one dest's files. Working one out takes longer than all else in the sync of a small edit. */
export class Signatures {
  private ahead = new Map<string, Promise<SignedFile | undefined>>()

  /** Starts on the first of these files, and forgets all others. */
  signAhead(files: ReadonlyArray<string>): void {
    const before = this.ahead
    const ahead = new Map<string, Promise<SignedFile | undefined>>()
    this.ahead = ahead
    let bytes = 0
    let last = Promise.resolve<SignedFile | undefined>(undefined)
    for (const file of files) {
      bytes += quietly(() => lstatIfPresent(file))?.size ?? 0
      if (bytes > MOST_SIGNED_AHEAD) return
      const earlier = before.get(file)
      last = last
        .then(
          async () => ifCurrent(file, await earlier) ?? (this.ahead === ahead ? sign(file, new Slices()) : undefined),
        )
        .catch(() => undefined)
      ahead.set(file, last)
    }
  }

  /** One that was made ahead is given only once. If it is wrong the delta fails its hash, and the retry gets a new one. */
  async take(file: string, slices: Slices): Promise<Buffer | undefined> {
    const ahead = this.ahead.get(file)
    this.ahead.delete(file)
    return (ifCurrent(file, await ahead) ?? (await sign(file, slices)))?.signature
  }
}
