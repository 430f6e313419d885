import * as Layer from "effect/Layer"
import { committed } from "../git/committed.ts"
import { Git } from "../git/service.ts"
import { select } from "./select/select.ts"
import { explain } from "./why.ts"

/** `Git`, answered by the `git` on the caller's PATH. */
export const gitLayer: Layer.Layer<Git> = Layer.succeed(Git, { select, explain, committed })
