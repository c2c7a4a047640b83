package handlers

import (
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

const (
	requestIDHeader  = "X-Request-Id"
	longestRequestID = 128
)

// RequestID puts X-Request-Id on every response, where otherwise only errors have it. If the
// request brings one, of up to 128 letters, digits and "-_.:=+/", that becomes its id, so
// that a proxy's log and the app's can be joined. It does not need the loop.
func RequestID() app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if id := c.Header(requestIDHeader); id != "" && len(id) <= longestRequestID && !strings.ContainsFunc(id, unfitForID) {
				c.SetID(id)
			}
			c.SetHeader(requestIDHeader, c.ID())
			return next(c)
		}
	}
}

func unfitForID(r rune) bool {
	letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !letter && !strings.ContainsRune("0123456789-_.:=+/", r)
}
