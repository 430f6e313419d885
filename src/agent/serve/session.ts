import type { ServerResponse } from "node:http"
import type { Readable, Writable } from "node:stream"
import { ABANDONED_MS, LONGEST_WAIT_MS, MOST_BODY_BYTES } from "../../wire/http.ts"

/** An agent that the server has started. */
export interface ServedAgent {
  readonly input: Readable
  readonly output: Writable
  readonly close: () => void
  readonly whyEnded: () => Promise<string>
}

export type HttpReply = readonly [status: number, body?: Buffer | string]

const OBJECTIONS = {
  repeated: "A request arrived twice. Stop the proxy in front of the box from repeating requests.",
  ahead: "The box has stopped taking data in. Check its disk and its load.",
}

const withDeadline = <A>(work: (overdue: Promise<void>) => Promise<A>): Promise<A> => {
  let timer: NodeJS.Timeout
  const overdue = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, LONGEST_WAIT_MS).unref()
  })
  return work(overdue).finally(() => clearTimeout(timer))
}

/** A client gets this far ahead only while an earlier step is stuck. */
const MOST_WAITING = 16

/** Runs numbered steps one at a time and in order, whichever arrives first. */
class Turns {
  private next = 0
  private readonly waiting = new Map<number, () => void>()

  /** Why this turn cannot be taken. */
  objectionTo(turn: number): "repeated" | "ahead" | undefined {
    if (turn < this.next || this.waiting.has(turn)) return "repeated"
    return turn < this.next + MOST_WAITING ? undefined : "ahead"
  }

  async take<A>(turn: number, step: () => Promise<A>): Promise<A> {
    await new Promise<void>((resolve) => {
      this.waiting.set(turn, resolve)
      if (turn === this.next) resolve()
    })
    try {
      return await step()
    } finally {
      this.waiting.delete(this.next++)
      this.waiting.get(this.next)?.()
    }
  }
}

/** The server's end of one client's connection to one agent. */
export class HttpSession {
  private readonly turns = { in: new Turns(), out: new Turns() }
  private readonly abandonment = setTimeout(() => this.openRequests === 0 && this.end(), ABANDONED_MS).unref()
  private openRequests = 0
  private heard: Array<Buffer> = []
  private heardBytes = 0
  private wake: (() => void) | undefined

  constructor(
    private readonly agent: ServedAgent,
    private readonly forget: () => void,
  ) {
    const onData = (chunk: Buffer): void => {
      this.heard.push(chunk)
      this.heardBytes += chunk.length
      if (this.heardBytes > MOST_BODY_BYTES / 4) agent.input.pause()
      this.wake?.()
    }
    agent.input.on("data", onData).on("close", () => this.wake?.())
    agent.input.resume()
  }

  /** A client never repeats a request, so one that it walks away from means that the client has gone. */
  attend(response: ServerResponse): void {
    this.openRequests++
    response.on("close", () => {
      this.openRequests--
      if (response.writableFinished) this.abandonment.refresh()
      else this.end()
    })
  }

  /** Answers once the agent has taken the bytes, which is what pushes back on the client. */
  async write(turn: number, piece: Buffer): Promise<HttpReply> {
    const objection = this.turns.in.objectionTo(turn)
    if (objection) return [409, OBJECTIONS[objection]]
    // A failed write is not reported here: the polls bring the agent's last words, and then its end.
    const taken = this.turns.in.take(turn, () => new Promise((done) => this.agent.output.write(piece, done)))
    await withDeadline((overdue) => Promise.race([taken, overdue]))
    return [200]
  }

  async read(turn: number): Promise<HttpReply> {
    const objection = this.turns.out.objectionTo(turn)
    if (objection) return [409, OBJECTIONS[objection]]
    return withDeadline((overdue) => this.turns.out.take(turn, () => this.nextPiece(overdue)))
  }

  end(): void {
    clearTimeout(this.abandonment)
    this.forget()
    this.agent.close()
  }

  private async nextPiece(overdue: Promise<void>): Promise<HttpReply> {
    const { input } = this.agent
    if (this.heardBytes === 0 && !input.destroyed)
      await new Promise<void>((resolve) => {
        this.wake = resolve
        overdue.then(resolve)
      })
    if (this.heardBytes === 0 && input.destroyed) return [410, await this.agent.whyEnded()]
    const piece = Buffer.concat(this.heard)
    this.heard = []
    this.heardBytes = 0
    input.resume()
    return [200, piece]
  }
}
