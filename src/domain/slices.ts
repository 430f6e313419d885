import { setImmediate } from "node:timers/promises"

/**
 * Paces a synchronous loop, so that progress, cancellation and other calls go on:
 * `if (slices.isOver()) await slices.pause()`.
 */
export class Slices {
  private endsAt: number

  constructor(
    private readonly signal?: AbortSignal,
    private readonly onPause?: () => void,
    private readonly sliceMs = 25,
  ) {
    this.endsAt = performance.now() + sliceMs
  }

  isOver(): boolean {
    return performance.now() > this.endsAt
  }

  async pause(): Promise<void> {
    this.onPause?.()
    await setImmediate()
    this.signal?.throwIfAborted()
    this.endsAt = performance.now() + this.sliceMs
  }
}
