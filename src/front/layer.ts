import * as Layer from "effect/Layer"
import { boxLayer } from "../box/layer.ts"
import type { Box } from "../box/service.ts"
import type { Fs } from "../fs/service.ts"
import type { Git } from "../git/service.ts"
import { makeFsLayer } from "../source/fs-layer.ts"
import { gitLayer } from "../source/git-layer.ts"

export type Services = Git | Box | Fs

const makeLayer = (isLongLived: boolean): Layer.Layer<Services> =>
  Layer.mergeAll(boxLayer, gitLayer, makeFsLayer({ isLongLived }))

/** The real services. Connections and scans stay warm until it is released. */
export const layer: Layer.Layer<Services> = makeLayer(true)

/** For a process that makes one call, where watching folders would only cost time. */
export const oneShotLayer: Layer.Layer<Services> = makeLayer(false)
