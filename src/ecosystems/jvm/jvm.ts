import { type Ecosystem, foldersWith, has } from "../ecosystem.ts"

export const jvm: Ecosystem = {
  name: "jvm",
  manifests: /(^|\/)(pom\.xml|gradlew)$/,
  sources: /\.(java|kts?|groovy|scala|gradle)$/,
  testFiles: /(Tests?|IT|Spec)\.(java|kt|groovy|scala)$|(^|\/)Test[A-Z]\w*\.java$/,
  folders: (manifests) => foldersWith(manifests, ["pom.xml", "gradlew"]),
  members: () => ["**"],
  testCommand: (manifests, dir) => (has(manifests, dir, "pom.xml") ? "mvn -B test" : "./gradlew test"),
  // Maven's `target` and Gradle's `build` can hold the classes and resources of deleted sources.
  kept: [".gradle"],
}
