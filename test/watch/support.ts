import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { expect, onTestFinished } from "vitest"
import { watch } from "../../src/front/operations/watch.ts"
import { eventually } from "../support/processes.ts"
import { project } from "../sync/support.ts"

export const startWatch = (place, fields = {}) => {
  const events = []
  const stop = new AbortController()
  const stream = watch(place.request(fields))
  place
    .run(
      Stream.runForEach(stream, (event) => Effect.sync(() => events.push(event))),
      stop.signal,
    )
    .catch(() => {})
  onTestFinished(() => stop.abort())
  const of = (type: string) => events.filter((event) => event.type === type)
  return {
    events,
    of,
    until: (type: string, count: number) => eventually(() => expect(of(type).length).toBeGreaterThanOrEqual(count)),
  }
}

export const warm = (files) => project(files, { isLongLived: true })
