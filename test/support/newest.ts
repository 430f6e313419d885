import { lacks } from "./needs.ts"

const { TEST_NEWEST_PATH, TEST_NEWEST_PYTHON, PATH } = process.env

/** For `skipIf`, around tests that use `newest`. */
export const lacksNewest = () =>
  lacks("the newest npm, pnpm and pytest", TEST_NEWEST_PATH !== undefined && TEST_NEWEST_PYTHON !== undefined)

export const newest = {
  /** With these variables, `npm` and `pnpm` are the newest, and `node` is one that they run on. */
  env: { PATH: `${TEST_NEWEST_PATH}:${PATH}` },
  /** It has the newest pytest, and pip and setuptools. */
  python: TEST_NEWEST_PYTHON,
}
