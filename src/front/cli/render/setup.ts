import type { ServiceResult, SetupResult, StepResult } from "../../../domain/setup.ts"
import { printable } from "../../../domain/text.ts"
import type { Style } from "../style.ts"
import { duration, onBox } from "./parts.ts"

const STATES = { current: "is current", restored: "was restored from the cache", ran: "ran", failed: "failed" }

export const stepText = ({ dir, cmd, state, durationMs, exitCode }: StepResult, style: Style): string => {
  const subject = `"${printable(cmd)}"${dir === "." ? "" : ` in ${printable(dir)}`}`
  if (state === "failed") return `${subject} ${style.bad(`failed with exit code ${exitCode}`)}.`
  return `${subject} ${STATES[state]}${state === "current" ? "" : ` in ${duration(durationMs)}`}.`
}

const outputOf = ({ stdout = "", stderr = "" }: StepResult | ServiceResult): Array<string> =>
  `${stdout}\n${stderr}`
    .split("\n")
    .filter(Boolean)
    .slice(-40)
    .map((line) => `  ${printable(line)}`)

const serviceLines = (service: ServiceResult, style: Style): Array<string> =>
  service.state === "failed"
    ? [`The service ${printable(service.name)} ${style.bad("did not become ready")}.`, ...outputOf(service)]
    : [`The service ${printable(service.name)} was started, on port ${service.port}.`]

/** What set-up had to do. Dest's steps have shown their output as they ran. */
export const setupText = (fields: SetupResult, box: string, style: Style): Array<string> => {
  const linesOf = (
    steps: SetupResult["setup"] = [],
    services: SetupResult["services"] = [],
    isBaseline = false,
  ): Array<string> =>
    [
      ...steps
        .filter(({ state }) => state !== "current")
        .map((step) => [stepText(step, style), ...(isBaseline ? outputOf(step) : [])]),
      ...services.filter(({ state }) => state !== "running").map((service) => serviceLines(service, style)),
    ].flatMap(([first, ...rest]) => [`${onBox(box, style)} ${isBaseline ? "Baseline: " : ""}${first}`, ...rest])
  const installed = [...(fields.tools ?? []), ...(fields.baselineTools ?? [])].filter(
    ({ state }) => state === "installed",
  )
  return [
    ...installed.map(({ name, version }) => `${onBox(box, style)} Installed ${name} ${version}.`),
    ...linesOf(fields.setup, fields.services),
    ...linesOf(fields.baselineSetup, fields.baselineServices, true),
  ]
}

/** The exit code of the step that kept the command from running. */
export const failedStepCode = ({ setup }: Pick<SetupResult, "setup">): number | undefined => setup?.at(-1)?.exitCode
