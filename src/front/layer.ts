import * as Layer from "effect/Layer"
import { boxLayer, type Connections, commandBoxLayer, connectionsLayer } from "../box/layer.ts"
import type { Box } from "../box/service.ts"
import type { Fs } from "../fs/service.ts"
import type { Git } from "../git/service.ts"
import { makeFsLayer } from "../source/fs-layer.ts"
import { gitLayer } from "../source/git-layer.ts"

export type Services = Git | Box | Fs

/** The real services. Connections and scans stay warm until it is released. */
export const layer: Layer.Layer<Services> = Layer.mergeAll(boxLayer, gitLayer, makeFsLayer({ isLongLived: true }))

/** What can outlast a command without changing what the next one prints. */
export type WarmServices = Git | Connections | Fs

/** The warm services for the checkout at an absolute path. */
export type WarmSource = (path: string) => Layer.Layer<WarmServices>

const servicesWith = (fs: Layer.Layer<Fs>): Layer.Layer<WarmServices> => Layer.mergeAll(connectionsLayer, gitLayer, fs)

/** What a resident process keeps for one checkout. */
export const residentLayer: Layer.Layer<WarmServices> = servicesWith(makeFsLayer({ isLongLived: true }))

/** For one command. Its forwarded ports end with it. */
export const commandLayer = (services: Layer.Layer<WarmServices>): Layer.Layer<Services> =>
  Layer.provideMerge(commandBoxLayer, services)

/** For a process that makes one call, where watching folders would only cost time. */
export const oneShotLayer: Layer.Layer<Services> = commandLayer(servicesWith(makeFsLayer({ isLongLived: false })))
