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
    // A fork copies the map of all the memory that a worker holds, and glibc would keep what large buffers once took.
    env: { MALLOC_MMAP_THRESHOLD_: "65536" },
    poolOptions: { forks: { execArgv: ["--expose-gc"] } },
  },
})
