import { type Runner, withinScope } from "../runner.ts"

/** Whatever tells its results in JUnit XML. These programs do so only for some goals or with a flag. */
export const junit: Runner = { name: "JUnit", entry: withinScope, programs: [], narrows: false, isPiecemeal: true }

export const JUNIT_PROGRAM = /^(?:mvnw?|gradlew?|phpunit|pest|paratest|rspec|dotnet)$/
