import type { Progress } from "../../../domain/progress.ts"
import { printable } from "../style.ts"

const CELLS = 24

/** One line, short enough not to wrap: a wrapped line could not be erased. */
export const progressBar = ({ message, doneMB, totalMB }: Progress, columns: number): string => {
  const filled = doneMB === undefined || !totalMB ? undefined : Math.round(CELLS * Math.min(1, doneMB / totalMB))
  const bar = filled === undefined ? "" : `${"█".repeat(filled).padEnd(CELLS, "░")} `
  return (bar + printable(message)).slice(0, columns - 1)
}
