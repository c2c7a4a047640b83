package handlers

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// A filePart is what a request's range and conditions select from a file. It is the
// [http.ResponseWriter] that takes down the verdict of [http.ServeContent].
type filePart struct {
	status        int
	header        http.Header
	start, length int64
}

func (p *filePart) Header() http.Header         { return p.header }
func (p *filePart) WriteHeader(status int)      { p.status = status }
func (p *filePart) Write(b []byte) (int, error) { return len(b), nil }

// selectPart puts the request to net/http as a HEAD, for which that reads nothing.
func (f *staticFile) selectPart(c *app.Ctx) *filePart {
	asked := http.Header{}
	for _, name := range []string{"If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since", "If-Range"} {
		if values := c.HeaderValues(name); values != nil {
			asked.Set(name, strings.Join(values, ", "))
		}
	}
	// Other units, and several ranges at once, get the whole file.
	if ranges := strings.ToLower(c.Header("Range")); strings.HasPrefix(ranges, "bytes=") && !strings.Contains(ranges, ",") && f.size > 0 {
		asked.Set("Range", ranges)
	}
	// A rollback makes a file older, so only its own date says that the client has it.
	isOwnDate := func(name string) bool {
		date, err := http.ParseTime(asked.Get(name))
		return err == nil && date.Equal(f.modified)
	}
	if !isOwnDate("If-Modified-Since") {
		asked.Del("If-Modified-Since")
	}
	if asked.Get("If-Unmodified-Since") != "" && asked.Get("If-Match") == "" && !isOwnDate("If-Unmodified-Since") {
		asked.Del("Range")
	}
	p := &filePart{header: http.Header{"Etag": {f.tag}, "Content-Type": {f.contentType}}, length: f.size}
	http.ServeContent(p, &http.Request{Method: http.MethodHead, Header: asked}, "", f.modified, io.NewSectionReader(nil, 0, f.size))
	if p.status == http.StatusPartialContent {
		var last int64
		_, err := fmt.Sscanf(p.header.Get("Content-Range"), "bytes %d-%d/", &p.start, &last)
		if p.length = last + 1 - p.start; err != nil || p.length <= 0 { // as for "the last 0 bytes"
			p.status = http.StatusRequestedRangeNotSatisfiable
		}
	}
	if p.status == http.StatusRequestedRangeNotSatisfiable {
		p.header.Set("Content-Range", fmt.Sprintf("bytes */%d", f.size))
	}
	return p
}
