// A command's share of the tests.

/** `index` counts from 1. */
export interface Shard {
  readonly index: number
  readonly total: number
}

export const UNSHARDED: Shard = { index: 1, total: 1 }

/** `${index}` is a variable of the shell's. */
export const withShard = (cmd: string, shard: Shard): string =>
  cmd.replace(/(?<!\$)\{(index|total)\}/g, (_, name: keyof Shard) => String(shard[name]))

export const shardVariables = ({ index, total }: Shard): Record<string, string> => ({
  BOXSYNC_INDEX: String(index),
  BOXSYNC_TOTAL: String(total),
})

export const namesIndex = (line: string): boolean => /(?<!\$)\{index\}|\bBOXSYNC_INDEX\b/.test(line)

export const namesTotal = (line: string): boolean => /(?<!\$)\{total\}|\bBOXSYNC_TOTAL\b/.test(line)

/** What is wrong with a command that has its own idea of how many shards there are. */
export const faultOfShards = (cmd: string, { total }: Shard): string | undefined => {
  const written = Number(/shard[= ]['"]?(?:\{index\}|\$\{?BOXSYNC_INDEX\}?)['"]?\/(\d+)/.exec(cmd)?.[1] ?? total)
  return written === total
    ? undefined
    : `The command counts on ${written} shards, and would get ${total}. Write {index}/{total}.`
}
