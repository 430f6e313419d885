/** A client gets this far ahead only while an earlier job is stuck. */
const MOST_WAITING = 16

/** Runs numbered jobs one at a time and in order, whichever arrives first. */
export class Turns {
  private next = 0
  private readonly waiting = new Map<number, () => void>()

  /** Why this turn cannot be taken. */
  objectionTo(turn: number): "repeated" | "ahead" | undefined {
    if (turn < this.next || this.waiting.has(turn)) return "repeated"
    return turn < this.next + MOST_WAITING ? undefined : "ahead"
  }

  async take<A>(turn: number, job: () => Promise<A>): Promise<A> {
    await new Promise<void>((resolve) => {
      this.waiting.set(turn, resolve)
      if (turn === this.next) resolve()
    })
    try {
      return await job()
    } finally {
      this.waiting.delete(this.next++)
      this.waiting.get(this.next)?.()
    }
  }
}
