import { setImmediate } from "node:timers/promises"

const SLICE_MS = 25

/**
 * Paces a synchronous loop, so that progress, cancellation and other calls go on:
 * `if (slices.isOver()) await slices.pause()`.
 */
export class Slices {
  private endsAt = performance.now() + SLICE_MS

  constructor(
    private readonly signal?: AbortSignal,
    private readonly onPause?: () => void,
  ) {}

  isOver(): boolean {
    return performance.now() > this.endsAt
  }

  async pause(): Promise<void> {
    this.onPause?.()
    await setImmediate()
    this.signal?.throwIfAborted()
    this.endsAt = performance.now() + SLICE_MS
  }
}
