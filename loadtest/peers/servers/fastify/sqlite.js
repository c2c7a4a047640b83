// The SQLite routes, with prepared statements. All but the export run on the event loop.
import { DatabaseSync } from 'node:sqlite'
import { Readable } from 'node:stream'
import { exportUsers, selectUsers, toUser } from './users.js'

export default async function (app, { file }) {
  const db = new DatabaseSync(file, { timeout: 10_000 })
  db.exec('pragma journal_mode = wal; pragma journal_size_limit = 67108864; pragma synchronous = full')
  const selectUser = db.prepare(`${selectUsers} where id = ?`)
  const insertNote = db.prepare('insert into notes (body) values (?)')

  app.get('/sqlite/export', (request, reply) => reply.type('application/json').send(Readable.from(exportUsers(file, Number(request.query.n)), { objectMode: false })))
  app.get('/sqlite/users/:id', (request) => toUser(selectUser.get(Number(request.params.id))))

  // The body is stored as it came, as in the other servers.
  app.addContentTypeParser('application/json', { parseAs: 'string' }, async (_, body) => body)
  app.post('/sqlite/notes', (request, reply) => {
    insertNote.run(request.body)
    reply.code(204).send()
  })
}
