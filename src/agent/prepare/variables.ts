import { child, under } from "../../domain/path.ts"
import type { PlacedStep } from "./step.ts"
import type { StepTree } from "./tree.ts"

type Pairs = Array<[string, string]>

/** What set-up has added so far to the variables of later steps, the services and the command. */
export class AddedVariables {
  constructor(
    /** The box's own `PATH` for commands. */
    readonly searchPath: string,
    /** To go before the `PATH`: those of installs, then those of tools. */
    private readonly folders: { installs: Array<string>; tools: Array<string> } = { installs: [], tools: [] },
    private readonly others: Pairs = [],
  ) {}

  copy(): AddedVariables {
    return new AddedVariables(this.searchPath, structuredClone(this.folders), [...this.others])
  }

  /** A later tool wins, as a pinned npm must over the one that came with Node. */
  addTool(folder: string): void {
    this.folders.tools.unshift(folder)
  }

  addFrom(tree: StepTree, { dir, installer }: PlacedStep): void {
    if (installer?.programs !== undefined)
      this.folders.installs.push(under(tree.folder, child(dir, installer.programs)))
    this.others.push(...Object.entries(installer?.env ?? {}))
  }

  /** The given variables with the additions or, with `isAlone`, only what those change. */
  over(given: Pairs, isAlone = false): Pairs {
    const own = Object.fromEntries(given)
    const folders = [...this.folders.installs, ...this.folders.tools]
    const path: Pairs = folders.length === 0 ? [] : [["PATH", [...folders, own.PATH ?? this.searchPath].join(":")]]
    return [...(isAlone ? [] : given), ...this.others.filter(([name]) => !(name in own)), ...path]
  }
}
