// Serves the compared routes on ADDR with Fastify.
import { pbkdf2, pbkdf2Sync } from 'node:crypto'
import { Readable } from 'node:stream'
import { promisify } from 'node:util'
import Fastify from 'fastify'

const pbkdf2Async = promisify(pbkdf2)
const hashArgs = ['password', 'salt', 600_000, 32, 'sha256']

// A response schema gives a route Fastify's compiled serializer.
const answers = (field) => ({
  schema: { response: { 200: { type: 'object', properties: { [field]: { type: 'string' } } } } },
})

const app = Fastify()

app.get('/ping', () => 'pong')
app.get('/json', answers('message'), () => ({ message: 'Hello, World!' }))
app.get('/blocking/crypto', answers('key'), () => ({ key: pbkdf2Sync(...hashArgs).toString('hex') }))
app.get('/nonblocking/crypto', answers('key'), async () => ({ key: (await pbkdf2Async(...hashArgs)).toString('hex') }))

// Fastify has parsed the body by now, on its loop.
app.post('/nonblocking/json', { bodyLimit: 64 << 20 }, ({ body }, reply) => {
  if (typeof body !== 'object' || body === null) return reply.code(400).send('the body must be a JSON array or object')
  return { items: Array.isArray(body) ? body.length : Object.keys(body).length }
})

// Yields NDJSON in batches of about 64 KiB.
function* users(n) {
  let batch = ''
  for (let i = 0; i < n; i++) {
    batch += JSON.stringify({ id: i, name: `user ${i}`, email: `user${i}@example.com`, score: (i % 1000) / 8, active: i % 2 === 0 }) + '\n'
    if (batch.length >= 65_536) {
      yield batch
      batch = ''
    }
  }
  if (batch) yield batch
}

app.get('/generated', (request, reply) => reply.type('application/x-ndjson').send(Readable.from(users(Number(request.query.n)), { objectMode: false })))

const [host, port] = process.env.ADDR.split(':')
await app.listen({ host, port: Number(port) })
