package handlers

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/internal/accept"
	"github.com/oneloop-go/oneloop/internal/gzippool"
	"github.com/oneloop-go/oneloop/internal/text"
)

// smallestCompressed is about where gzip begins to save a packet.
const smallestCompressed = 1024

// Compress sends text, JSON and the like with gzip, to clients that accept it. A stream is
// compressed as it is sent, and if it fails it is cut short as it otherwise would be. It leaves
// alone bodies under 1 KiB, errors, ranges, events, what already has a Content-Encoding, and what
// has "Cache-Control: no-transform". The ETag of what it compresses becomes weak.
//
// It never works on the loop: with Use it awaits a CPU worker. Prefer UseOffLoop, which also covers
// static files. When there is no CPU to spare, a body goes out as it is.
//
// The types include NDJSON, XML, SVG, YAML, JavaScript and WebAssembly. It adds "Vary: Accept-Encoding",
// also to a 206, a 304 and a 416, and removes Accept-Ranges from what it compresses. A whole body over 32
// KiB is compressed within the CPU budget, and goes out uncompressed if it has waited 250 ms for that.
func Compress() app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if err := next(c); err != nil {
				if c.ResponseHeader("Content-Range") != "" { // a 416, which gives the plain size
					c.AddHeader("Vary", "Accept-Encoding")
				}
				return err
			}
			res := c.Response()
			switch {
			case res.Status == http.StatusRequestedRangeNotSatisfiable,
				res.Status == http.StatusPartialContent && (compressibleType(res.ContentType) || text.MediaType(res.ContentType) == "multipart/byteranges"):
				c.AddHeader("Vary", "Accept-Encoding") // or a cache would join plain and compressed bytes
			case res.Status == http.StatusNotModified: // it must describe the copy that the client has
				c.AddHeader("Vary", "Accept-Encoding")
				if strings.Contains(c.Header("If-None-Match"), "W/"+c.ResponseHeader("ETag")) {
					markCompressed(c)
				}
			case !compressible(c, res):
			case res.Stream != nil:
				if res.Stream.Gzip(); res.Stream.ContentEncoding != "" {
					markCompressed(c)
				}
			default:
				return compressBody(c, res)
			}
			return nil
		}
	}
}

func compressible(c *app.Ctx, res app.Response) bool {
	size := int64(len(res.Body))
	if res.Stream != nil {
		size = res.Stream.Length
	}
	return (size < 0 || size >= smallestCompressed) && res.Status != http.StatusPartialContent && res.Status != http.StatusNoContent &&
		compressibleType(res.ContentType) && c.ResponseHeader("Content-Encoding") == "" && !hasDirective(c, "no-transform")
}

func compressibleType(contentType string) bool {
	family, kind, _ := strings.Cut(text.MediaType(contentType), "/")
	if family == "text" {
		return kind != "event-stream"
	}
	return slices.Contains(compressibleKinds, strings.TrimPrefix(kind[strings.LastIndexByte(kind, '+')+1:], "x-"))
}

var compressibleKinds = []string{
	"json", "ndjson", "jsonl", "json-seq", "xml", "yaml", "toml", "javascript", "wasm", "openmetrics-text", "ttf", "otf",
}

func hasDirective(c *app.Ctx, directive string) bool {
	return strings.Contains(strings.ToLower(c.ResponseHeader("Cache-Control")), directive)
}

func compressBody(c *app.Ctx, res app.Response) error {
	c.AddHeader("Vary", "Accept-Encoding")
	if !accept.Gzip(c.Header("Accept-Encoding")) {
		return nil
	}
	zipped, ok := compute(c, res.Body, zip)
	if !ok || len(zipped) >= len(res.Body) {
		return nil
	}
	markCompressed(c)
	c.SetHeader("Content-Encoding", "gzip")
	return c.Bytes(res.Status, res.ContentType, zipped)
}

// markCompressed takes back what was promised about the plain bytes.
func markCompressed(c *app.Ctx) {
	c.SetHeader("Accept-Ranges", "")
	if tag := c.ResponseHeader("ETag"); strings.HasPrefix(tag, `"`) {
		c.SetHeader("ETag", "W/"+tag)
	}
}

func zip(body []byte) []byte {
	var out bytes.Buffer
	w := gzippool.Get(&out)
	defer gzippool.Put(w)
	_, _ = w.Write(body) // a Buffer takes everything
	w.Close()
	return out.Bytes()
}
