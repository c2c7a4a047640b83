// Exports users on worker threads. On the event loop, node:sqlite would hold up every other request.
import { once } from 'node:events'
import { DatabaseSync } from 'node:sqlite'
import { Worker, parentPort, workerData } from 'node:worker_threads'

export const selectUsers = 'select id, name, email, score, active from users'
export const toUser = ({ id, name, email, score, active }) => ({ id, name, email, score, active: active === 1 })

// Yields a JSON array in batches of about 64 KiB.
function* batches(rows) {
  let batch = '['
  let separator = ''
  for (const row of rows) {
    batch += separator + JSON.stringify(toUser(row))
    separator = ','
    if (batch.length >= 65_536) {
      yield batch
      batch = ''
    }
  }
  yield batch + ']'
}

// This file is also each worker's program. A number starts an export, and every message gets its next batch.
if (parentPort) {
  const statement = new DatabaseSync(workerData, { timeout: 10_000 }).prepare(`${selectUsers} order by id limit ?`)
  let current
  parentPort.on('message', (n) => {
    if (n !== null) current = batches(statement.iterate(n))
    parentPort.postMessage(current.next().value)
  })
}

const idle = []

// Yields the first n users as pieces of a JSON array. Each export under way has a worker.
export async function* exportUsers(file, n) {
  const worker = idle.pop() ?? new Worker(import.meta.filename, { workerData: file })
  try {
    for (worker.postMessage(n); ; worker.postMessage(null)) {
      const [batch] = await once(worker, 'message')
      if (batch === undefined) return
      yield batch
    }
  } finally {
    idle.push(worker)
  }
}
