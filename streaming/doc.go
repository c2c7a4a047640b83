// Package streaming moves rows and bytes in chunks, in flat memory, without holding up the
// loop. It knows no HTTP server; package app sends its bodies and supplies its inputs.
//
//	a.Get("/users", func(c *app.Ctx) error {
//		return c.Stream(streaming.NDJSON(streaming.Query[User](db, "select id, name from users")))
//	})
//
// There are three kinds of value, and none does any work until something reads it:
//
//   - An [Input] is bytes coming in: a request body, a file, an upstream response.
//   - A [Source] is typed rows: from a query, an iterator, loop state, or a decoded Input.
//   - A [Body] is bytes going out: a Source encoded, an Input passed on, or a [Hub]'s events.
//
// A source runs on a goroutine of its own, at most two chunks ahead of its reader, and holds
// no worker. Like a job, it must not touch loop state. [State] is the one exception.
//
// Any goroutine may make one. [Source.Batches] brings rows to the loop. [Client], [Stream]
// and [Body.Open] are for a server; an application passes its Body to Ctx.Stream.
package streaming
