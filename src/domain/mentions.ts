import { literalPattern } from "./text.ts"

/** Finds an absolute folder in any text, but not as part of another path such as `/src/app` or `/app-baseline`. */
export const mentionsOf = (folder: string): RegExp =>
  new RegExp(`(?<![\\w.-])${literalPattern(folder)}(?=$|[/\\s'";&|):])`, "g")
