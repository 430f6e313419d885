import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    chaiConfig: { truncateThreshold: 600 },
    include: ["test/**/*.test.ts"],
    exclude: ["test/**/fixtures/**"],
    globalSetup: ["test/support/shared-code.ts"],
    setupFiles: ["test/support/seal.ts"],
    // Tests wait on real programs, and a busy two-core machine can be slow to start them.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxConcurrency: 2,
    maxWorkers: 3,
    minWorkers: 3,
    // Loading the source anew for each file would take a tenth of the run. seal.ts undoes what a file leaves behind.
    isolate: false,
  },
})
