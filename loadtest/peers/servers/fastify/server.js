// Serves the compared routes on ADDR with Fastify.
import { argon2, pbkdf2, pbkdf2Sync, randomBytes } from 'node:crypto'
import { Agent, get } from 'node:http'
import { Readable } from 'node:stream'
import { promisify } from 'node:util'
import Fastify from 'fastify'
import { countItems } from './count.js'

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

// The cost is that of workers.HashPassword.
const argon2Async = promisify(argon2)
const base64 = (bytes) => bytes.toString('base64').replaceAll('=', '')
app.get('/password', async () => {
  const nonce = randomBytes(16)
  const key = await argon2Async('argon2id', { message: 'password', nonce, memory: 19 << 10, passes: 2, parallelism: 1, tagLength: 32 })
  return `$argon2id$v=19$m=19456,t=2,p=1$${base64(nonce)}$${base64(key)}`
})

// node:http costs less for each call than fetch does.
const agent = new Agent({ keepAlive: true, maxFreeSockets: 10_000 })
const upstream = process.env.UPSTREAM_URL
app.get('/upstream/job/:route', (request) => new Promise((resolve, reject) => {
  get(`${upstream}/${request.params.route}`, { agent }, (response) => {
    let body = ''
    response.setEncoding('utf8').on('data', (piece) => (body += piece)).on('error', reject)
    response.on('end', () => (response.statusCode === 200 ? resolve(body) : reject(new Error(`the upstream answered ${response.statusCode}`))))
  }).on('error', reject)
}))

if (process.env.SQLITE_FILE) app.register(import('./sqlite.js'), { file: process.env.SQLITE_FILE })

// Fastify's own parser would hold up the loop, so this route takes its body as bytes.
app.register(async (raw) => {
  raw.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_, body) => body)
  raw.post('/nonblocking/json', { bodyLimit: 64 << 20 }, async (request, reply) => {
    const items = await countItems(request.body)
    return items === null ? reply.code(400).send('the body must be a JSON array or object') : { items }
  })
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
// Go listens with the system's largest backlog, and Node.js with 511 unless told.
await app.listen({ host, port: Number(port), backlog: 65_535 })
