// Package gzippool reuses the gzip writers that compress responses, since each holds large tables.
package gzippool

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

var writers = sync.Pool{New: func() any {
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a bad level
	return zip
}}

// Get returns a writer that compresses to w. Any goroutine may call it.
func Get(w io.Writer) *gzip.Writer {
	zip := writers.Get().(*gzip.Writer)
	zip.Reset(w)
	return zip
}

// Put takes back a writer from [Get], closed or not.
func Put(zip *gzip.Writer) {
	zip.Reset(nil) // or the pool would keep its output alive
	writers.Put(zip)
}
