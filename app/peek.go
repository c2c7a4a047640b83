package app

import "strings"

// HeaderValues returns the value of each line of a request header that may be repeated, in the
// order in which they were sent.
func (c *Ctx) HeaderValues(name string) (values []string) {
	for n, value := range c.req.headers() {
		if isOneOf(n, name) {
			values = append(values, strings.Clone(value))
		}
	}
	return values
}

// RouteIsOffLoop reports whether the request's route is [OffLoop], and so needs no turn.
func (c *Ctx) RouteIsOffLoop() bool { return c.req.route.offLoop }

// ResponseStatus returns the status of [Ctx.Response] alone, which leaves the body's buffer free to
// be reused.
func (c *Ctx) ResponseStatus() int {
	if !c.req.writable("ResponseStatus") || c.req.res.failure != nil {
		return 0
	}
	return c.req.res.status
}
