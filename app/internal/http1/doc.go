// Package http1 is the HTTP/1.1 transport under package app. It owns connections, sockets, deadlines and
// disconnects, and is the only part of the server that uses fasthttp. It knows nothing of routes or of the loop.
//
// A [Server] gives each connection a goroutine and a [Handler]. For each request, that goroutine
//
//  1. reads and checks the head, and calls Handler.Serve with an [Exchange];
//  2. lets Serve read the body, and answer with [Exchange.Send] or [Exchange.SendStream];
//  3. writes the answer, and calls Handler.End.
//
// The Exchange is then reused. A [Head] and a [Client] may be kept, and any goroutine may use them: the Client
// is how others hear of a disconnect, and how they evict a client that is too slow.
//
// # Where an upgrade goes
//
// An upgrade, such as to WebSocket, is a third way to answer, beside Send and SendStream in send.go. It sets the
// 101, and uses fasthttp's Hijack only to pass the reader, with its buffered bytes, back to conn.serve. That runs
// the new protocol on the connection's own goroutine, with the exchange still open, so the server goes on counting
// the connection and Handler.End comes last. Marked as endless, it is cut off at shutdown as an endless stream is.
// The upgrade must stop the disconnect watch first, since that shares the socket's reading side.
package http1
