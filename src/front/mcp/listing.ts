// An agent pays for every word of the tool list, in every conversation. So it is worded here, apart from the manual.
import type { Tool as Listing } from "@modelcontextprotocol/server"

/** Shorter words for a field, by its name, or by `tool.name` where tools differ. */
const BRIEF: Readonly<Record<string, string>> = {
  "sync.dest": "Where it goes, below the box's root.",
  commit: "Send this revision, not the working tree.",
  alsoPaths: "Working-tree paths to lay over commit. Without commit, only these go.",
  includeIgnored: "Send ignored files too.",
  exclude: "Globs to leave alone.",
  prune: "Delete staleInDest. Spares ignored files.",
  submodules: "Send commit's submodules too.",
  "sync.baseline": "Also send this revision, to <dest>-baseline.",
  baselineDeps: "false: share no node_modules with it.",
  baselineCopy: "More paths to clone into it.",
  cloneTimeoutMs: "Default 60000.",
  inPlace: "Write into existing files, for node --watch.",
  dryRun: "Only report.",
  maxMB: "Upload limit. Default 100.",
  shell: "Such as bash. Default sh.",
  env: "Variables to add.",
  timeoutSec: "Default 600; none in the background.",
  ports: "Forward to localhost: BOX or LOCAL:BOX.",
  stdin: "Its input.",
  background: "Return once started or ready; it lives on.",
  readyPort: "Ready when this port accepts.",
  readyLog: "Ready when it prints this text.",
  "exec.waitSec": "Then return with running: true.",
  cwd: "Usually a sync's dest. Default: the root.",
  note: "Its purpose, echoed back.",
  "exec.baseline": "Run in <dest>-baseline too, and compare.",
  base: "Branch to compare with. Default: the main one.",
  affected: "Run only test files my change reaches.",
  failFast: "Likely failures first; end at a new one.",
  blame: "Find the hunk behind each new failure.",
  prove: "See if my new tests fail without my change.",
  cover: "Find changed lines that no test ran.",
  "pull.path": "File or folder, below the box's root.",
  "pull.localPath": "Where it goes here.",
  "pull.changed": "Only what changed there since the sync.",
  force: "Drop box files too large to keep.",
  "pull.force": "Overwrite local edits.",
}

/** Decoding enforces these anyway, and Gemini refuses `additionalProperties`. */
const UNLISTED: ReadonlySet<string> = new Set(["additionalProperties", "minLength", "minimum"])

/** The tools as a host is told of them. A field that an earlier tool has explained points there. */
export const briefListings = (listings: ReadonlyArray<Listing>): Array<Listing> => {
  const explained = new Map<string, string>()
  return listings.map((listing) => {
    const tool = listing.name.replace("sandbox_", "")
    const inputSchema = JSON.parse(
      JSON.stringify(listing.inputSchema, (key, value) => (UNLISTED.has(key) ? undefined : value)),
    )
    for (const [name, field] of Object.entries<{ description: string }>(inputSchema.properties)) {
      const meaning = `${name} ${field.description}`
      const earlier = explained.get(meaning)
      if (earlier === undefined) explained.set(meaning, tool)
      field.description = earlier ? `See ${earlier}.` : (BRIEF[`${tool}.${name}`] ?? BRIEF[name] ?? field.description)
    }
    return { ...listing, inputSchema }
  })
}
