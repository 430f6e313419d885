import * as fs from "node:fs"
import { join } from "node:path"
import { SIGHTINGS_FILE, type Sighting } from "./sightings.ts"

// Taken now, since tests that share a probe's process may replace them.
const { closeSync, openSync, writeSync } = fs
const { stringify } = JSON

/** `folder` is the observed command's. */
export const writeSightings = (folder: string, sightings: ReadonlyArray<Sighting>): void => {
  const file = openSync(join(folder, SIGHTINGS_FILE), "a")
  writeSync(file, sightings.map((sighting) => `${stringify(sighting)}\n`).join(""))
  closeSync(file)
}
