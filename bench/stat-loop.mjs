// A thread that stats each of its files whenever it is told to.
import { lstatSync } from "node:fs"
import { parentPort, workerData } from "node:worker_threads"

parentPort.on("message", () => {
  for (const file of workerData) lstatSync(file)
  parentPort.postMessage("done")
})
