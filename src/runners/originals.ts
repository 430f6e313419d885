import type { Variables } from "./runner.ts"
import type { Settings } from "./settings.ts"

/** `env` without what attached the probes, and with all that the command has added since. */
export const withOriginals = (env: Variables, { originals, attached }: Settings): Record<string, string> => {
  const restore = (name: string, value: string): string | null => {
    const ours = attached[name]
    const original = originals[name] ?? null
    if (ours === undefined) return value
    if (value === ours) return original
    if (name !== "PATH") return value.replace(ours, () => original ?? "")
    const added = ours.split(":").filter((place) => !original?.split(":").includes(place))
    return value
      .split(":")
      .filter((place) => !added.includes(place))
      .join(":")
  }
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => {
      const restored = value === undefined ? null : restore(name, value)
      return restored === null ? [] : [[name, restored]]
    }),
  )
}
