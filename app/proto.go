package app

// Proto returns the request's version of HTTP, such as "HTTP/1.1". It belongs to the handler and
// its middleware, as the methods of the response do, and is empty once they have returned.
func (c *Ctx) Proto() string {
	if !c.req.writable("Proto") {
		return ""
	}
	return string(c.req.conn.fast.Request.Header.Protocol())
}
