// Counts the items of JSON bodies on worker threads, one for each core.
import { once } from 'node:events'
import { availableParallelism } from 'node:os'
import { Worker, parentPort } from 'node:worker_threads'

// This file is also each worker's program.
parentPort?.on('message', (bytes) => {
  let value = null
  try {
    value = JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString())
  } catch {}
  if (typeof value !== 'object' || value === null) parentPort.postMessage(null)
  else parentPort.postMessage(Array.isArray(value) ? value.length : Object.keys(value).length)
})

let idle // Started on first use, so that other routes pay nothing for them.
const waiting = []

// Resolves to null unless body is a JSON array or object. It takes the body's memory.
export async function countItems(body) {
  idle ??= Array.from({ length: availableParallelism() }, () => new Worker(import.meta.filename))
  const worker = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)))
  // A small Buffer shares its memory with others, and has to be copied.
  worker.postMessage(body, body.length === body.buffer.byteLength ? [body.buffer] : [])
  const [items] = await once(worker, 'message')
  if (waiting.length > 0) waiting.shift()(worker)
  else idle.push(worker)
  return items
}
