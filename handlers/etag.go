package handlers

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// ETag gives each 200 to a GET or HEAD a weak tag made from its body, and answers 304 to a client
// that has that body already. A tag that the handler has set is used as it is, and is the only kind
// that a stream gets. The handler still runs: this saves bandwidth, not work.
//
// It never hashes on the loop: with Use it awaits a CPU worker, so prefer UseOffLoop. Add it after
// [Compress], so that nothing is compressed for a 304.
//
// A handler's own tag must include its quotes. A no-store response gets no other. Hashing waits for the CPU
// as [Compress] does, and a body that has waited too long goes out without a tag.
func ETag() app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if err := next(c); err != nil {
				return err
			}
			if c.Method() != http.MethodGet && c.Method() != http.MethodHead || c.ResponseStatus() != http.StatusOK {
				return nil
			}
			res, tag := c.Response(), c.ResponseHeader("ETag")
			if tag == "" && res.Stream == nil && !hasDirective(c, "no-store") {
				tag, _ = compute(c, res.Body, weakTag)
				c.SetHeader("ETag", tag)
			}
			if tag == "" || !clientHas(c, tag) {
				return nil
			}
			if res.Stream != nil {
				c.AddHeader("Vary", res.Stream.Vary)
			}
			c.SetHeader("Content-Encoding", "")
			return c.Status(http.StatusNotModified)
		}
	}
}

func weakTag(body []byte) string {
	sum := sha256.Sum256(body)
	return "W/" + digestTag(sum[:])
}

func digestTag(sum []byte) string { return `"` + base64.RawURLEncoding.EncodeToString(sum[:18]) + `"` }

// clientHas compares tag with those of If-None-Match, weak or not.
func clientHas(c *app.Ctx, tag string) bool {
	tag = strings.TrimPrefix(tag, "W/")
	for _, line := range c.HeaderValues("If-None-Match") {
		// A tag may have commas in it, but no quotes, so a quoted one needs no splitting.
		if line == "*" || line == tag || strings.HasPrefix(tag, `"`) && strings.Contains(line, tag) {
			return true
		}
	}
	return false
}
