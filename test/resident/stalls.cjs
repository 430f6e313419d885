// Preloaded into a resident process: logs how much CPU time its one thread spends between two turns of its event loop.
const { appendFileSync, readFileSync } = require("node:fs")

if (process.argv.includes("--reside")) {
  const cpuMs = () => Number.parseInt(readFileSync("/proc/self/schedstat", "latin1"), 10) / 1e6
  let last = cpuMs()
  setInterval(() => {
    const now = cpuMs()
    appendFileSync(`${process.env.BOXSYNC_HOME}/turns`, `${now - last}\n`)
    last = now
  }, 20).unref()
}
