// The SQLite routes, with prepared statements. node:sqlite runs them on the event loop.
import { DatabaseSync } from 'node:sqlite'
import { Readable } from 'node:stream'
import { setImmediate } from 'node:timers/promises'

const selectUsers = 'select id, name, email, score, active from users'
const toUser = ({ id, name, email, score, active }) => ({ id, name, email, score, active: active === 1 })

// Yields a JSON array in batches of about 64 KiB, and lets other requests run between them.
async function* exportUsers(db, n) {
  let batch = '['
  let separator = ''
  const statement = db.prepare(`${selectUsers} order by id limit ?`)
  for (const row of statement.iterate(n)) {
    batch += separator + JSON.stringify(toUser(row))
    separator = ','
    if (batch.length >= 65_536) {
      yield batch
      batch = ''
      await setImmediate()
    }
  }
  yield batch + ']'
}

export default async function (app, { file }) {
  const db = new DatabaseSync(file, { timeout: 10_000 })
  db.exec('pragma journal_mode = wal; pragma journal_size_limit = 67108864; pragma synchronous = full')
  const selectUser = db.prepare(`${selectUsers} where id = ?`)
  const insertNote = db.prepare('insert into notes (body) values (?)')

  app.get('/sqlite/export', (request, reply) => reply.type('application/json').send(Readable.from(exportUsers(db, Number(request.query.n)), { objectMode: false })))
  app.get('/sqlite/users/:id', (request) => toUser(selectUser.get(Number(request.params.id))))

  // The body is stored as it came, as in the other servers.
  app.addContentTypeParser('application/json', { parseAs: 'string' }, async (_, body) => body)
  app.post('/sqlite/notes', (request, reply) => {
    insertNote.run(request.body)
    reply.code(204).send()
  })
}
