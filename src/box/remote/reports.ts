// The client's side of the messages that `wire/report-messages.ts` draws.
import * as Effect from "effect/Effect"
import { MOST_REPORT_BYTES, MOST_REPORTS } from "../../domain/limits.ts"
import { malformed } from "../../domain/wire-error.ts"
import { Data } from "../../wire/messages.ts"
import { Report, ReportsSent } from "../../wire/report-messages.ts"
import type { Endpoint } from "../endpoint.ts"
import type { Link } from "../link.ts"

export const readReports = (
  link: Link,
  ...[search, reader]: Parameters<Endpoint["readReports"]>
): ReturnType<Endpoint["readReports"]> =>
  Effect.gen(function* () {
    yield* link.send({ type: "findReports", ...search })
    for (let [count, bytes] = [0, 0]; count <= MOST_REPORTS && bytes <= MOST_REPORT_BYTES; ) {
      const received = yield* link.receive(Report, Data, ReportsSent)
      if (received.type === "reportsSent") return { count, isCut: received.isCut }
      if (received.type === "report") reader.open(received.path)
      else reader.add(received.body)
      ;[count, bytes] = [count + Number(received.type === "report"), bytes + received.body.length]
    }
    return yield* link.explain(malformed("reports without end"))
  })
