// A long-lived library client. It runs each call that its parent sends, and answers with the time until the result.
const { createClient } = await import(`${process.argv[2]}/promise.js`)
const client = await createClient()

process.on("message", async ({ operation, request }) => {
  const start = performance.now()
  const answer = await client[operation](request).then(
    (result) => ({ ms: performance.now() - start, result }),
    (error) => ({ error: error.message }),
  )
  process.send({ ...answer, clientKB: process.resourceUsage().maxRSS })
})
process.on("disconnect", () => client.close())
process.send("ready")
