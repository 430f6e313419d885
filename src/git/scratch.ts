import { mkdtempSync, realpathSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { FsError } from "../domain/errors.ts"
import { removeAll } from "../fs/disk.ts"
import { onDisk } from "../fs/service.ts"
import type { Repository } from "./repository.ts"

/** An empty private folder that lasts as long as the scope. */
export const scratchFolder = ({ git }: Repository): Effect.Effect<string, FsError, Scope.Scope> =>
  Effect.acquireRelease(
    onDisk(() => realpathSync(mkdtempSync(join(git.caller.env.TMPDIR || "/tmp", "boxsync-")))),
    (folder) => Effect.ignore(onDisk(() => removeAll(folder))),
  )

/** The environment in which git takes `workTree` for the repository's working tree. */
export const withWorkTree = ({ gitDir }: Repository, workTree: string): Record<string, string> => ({
  GIT_DIR: gitDir,
  GIT_WORK_TREE: workTree,
})
