// The ways in which runners end their workers. Only one of them gives an `exit` event.
import threads from "node:worker_threads"

const CHANNEL = "boxsync-cover"
const MOST_WAIT_MS = 5000

// Taken now, since tests may fake them.
const { setTimeout, clearTimeout } = globalThis

/** Each is the id of a thread. */
interface Word {
  readonly leaving?: number
  readonly left?: number
}

const openChannel = (hear: (word: Word) => void): threads.BroadcastChannel => {
  const channel = new threads.BroadcastChannel(CHANNEL)
  channel.onmessage = (event) => hear((event as { data: Word }).data)
  return channel
}

/** A thread gets a word before it is ended, and time to answer. */
const warnThreads = (): void => {
  const { terminate } = threads.Worker.prototype
  threads.Worker.prototype.terminate = function () {
    const leaving = this.threadId
    if (leaving < 0) return terminate.call(this)
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer)
        channel.close()
        resolve(terminate.call(this.off("exit", end)))
      }
      const timer = setTimeout(end, MOST_WAIT_MS)
      const channel = openChannel(({ left }) => left === leaving && end())
      this.once("exit", end)
      channel.postMessage({ leaving })
    })
  }
}

const hearWarning = (save: () => void): void => {
  const channel = openChannel(({ leaving }) => {
    if (leaving !== threads.threadId) return
    save()
    channel.postMessage({ left: leaving })
  })
  channel.unref()
}

const hearSignal = (save: () => void): void => {
  const kill = process.kill.bind(process)
  process.prependOnceListener("SIGTERM", () => {
    save()
    if (process.listenerCount("SIGTERM") === 0) kill(process.pid, "SIGTERM")
  })
}

/** Calls `save` before this process or thread ends, and maybe more than once. */
export const beforeEnding = (save: () => void): void => {
  process.on("exit", save)
  warnThreads()
  if (threads.isMainThread) hearSignal(save)
  else hearWarning(save)
}
