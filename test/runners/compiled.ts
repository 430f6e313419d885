import { lacks } from "../support/needs.ts"

const { TEST_NEWEST_COMPILED, PATH } = process.env

export const lacksNewestCompiled = () => lacks("the newest Go and nextest", TEST_NEWEST_COMPILED !== undefined)

/** With these variables, `go` and `cargo nextest` are the newest. */
export const NEWEST_COMPILED = {
  PATH: `${TEST_NEWEST_COMPILED}:${PATH}`,
  CGO_ENABLED: "0",
  GOCACHE: `${TEST_NEWEST_COMPILED}/../cache`,
}
