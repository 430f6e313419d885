import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest"
import { boxFor, boxsync, type Place } from "./cli.ts"
import { repo, scratch } from "./disk.ts"

export const residents = async (place?: Place) =>
  JSON.parse((await boxsync(["resident", "status", "--json"], place)).stdout).residents

/** Runs the same tests with each command doing its own work, and with a resident process doing it. */
export const bothWays = (name: string, tests: () => void) =>
  describe.each(["0", "1"])(`${name}, with BOXSYNC_RESIDENT=%s`, (setting) => {
    beforeAll(() => {
      process.env.BOXSYNC_RESIDENT = setting
    })
    afterAll(async () => {
      const warm = (await residents()).flatMap(({ checkouts }) => checkouts)
      process.env.BOXSYNC_RESIDENT = "0"
      await boxsync(["resident", "stop"])
      expect(warm.length > 0, "a resident process has done some of the work").toBe(setting === "1")
    })
    tests()
  })

/** A checkout and a box, for commands that have a home folder of their own and so their own resident process. */
export const withResident = (env: Place["env"] = {}, cwd = repo({ a: "1" })) => {
  const box = boxFor(cwd)
  const home = env.BOXSYNC_HOME ?? scratch()
  const place = { ...box, env: { ...box.env, BOXSYNC_HOME: home, BOXSYNC_RESIDENT: "1", ...env } }
  onTestFinished(async () => void (await boxsync(["resident", "stop"], place)))
  return {
    ...place,
    folder: `${home}/cache/resident-${process.getuid?.()}`,
    /** Runs a command, and gives the id of the one resident process that there is then. */
    started: async (): Promise<number> => {
      expect(await boxsync(["exec", "--", "true"], place)).toMatchObject({ code: 0 })
      const running = await residents(place)
      expect(running).toHaveLength(1)
      return running[0].pid
    },
  }
}
