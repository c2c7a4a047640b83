package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

const (
	ndjson        = "application/x-ndjson"
	exportReaders = 4
	// longestExports bounds a trial that must also wait for its last exports to end.
	longestExports  = 4 * time.Second
	transferTimeout = 2 * time.Minute
	mebibyte        = 1 << 20
)

// appendRow spells out row i, with no help from any server's code.
func appendRow(dst []byte, i int64) []byte {
	eighths := [...]string{"", ".125", ".25", ".375", ".5", ".625", ".75", ".875"}
	dst = strconv.AppendInt(append(dst, `{"id":`...), i, 10)
	dst = strconv.AppendInt(append(dst, `,"name":"user `...), i, 10)
	dst = strconv.AppendInt(append(dst, `","email":"user`...), i, 10)
	dst = strconv.AppendInt(append(dst, `@example.com","score":`...), i%1000/8, 10)
	dst = strconv.AppendBool(append(append(dst, eighths[i%8]...), `,"active":`...), i%2 == 0)
	return append(dst, '}')
}

// writeRows writes the first n rows as NDJSON.
func writeRows(to io.Writer, n int64) error {
	w := bufio.NewWriterSize(to, 64<<10)
	var line []byte
	for i := range n {
		line = append(appendRow(line[:0], i), '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return w.Flush()
}

// rowArray returns the first n rows as a JSON array.
func rowArray(n int64) string {
	var rows []string
	for i := range n {
		rows = append(rows, string(appendRow(nil, i)))
	}
	return "[" + strings.Join(rows, ",") + "]"
}

// A digest stands for a body that is too large to keep. It is cheap enough to take while timing.
type digest struct {
	Bytes int64
	CRC   uint32
}

func (d *digest) Write(p []byte) (int, error) {
	d.Bytes, d.CRC = d.Bytes+int64(len(p)), crc32.Update(d.CRC, crc32.IEEETable, p)
	return len(p), nil
}

// generatedRows returns the path of n rows of NDJSON, and a function that fetches and checks them.
func generatedRows(n int64) (path string, fetch func(context.Context, *process) (time.Duration, error)) {
	path = fmt.Sprintf("/generated?n=%d&format=ndjson", n)
	wanted := sync.OnceValue(func() (want digest) {
		_ = writeRows(&want, n) // A digest never fails.
		return want
	})
	return path, func(ctx context.Context, p *process) (time.Duration, error) {
		want, got, start := wanted(), digest{}, time.Now()
		err := transfer(ctx, http.MethodGet, p.url+path, nil, &got)
		if err == nil && got != want {
			err = fmt.Errorf("GET %s: got a body of %+v, want %+v", path, got, want)
		}
		return time.Since(start), err
	}
}

// timeRows takes the median of three downloads, after one to warm up.
func timeRows(n int64) *load {
	path, fetch := generatedRows(n)
	return &load{name: path, run: func(ctx context.Context, _ *bench, p *process) (figures, error) {
		var times []float64
		for range 4 {
			took, err := fetch(ctx, p)
			if err != nil {
				return nil, err
			}
			times = append(times, milliseconds(took))
		}
		return figures{downloadTime: newSeries(times[1:]).Median}, nil
	}}
}

func memoryOfRowsOut(n int64) *load {
	path, fetch := generatedRows(n)
	return &load{name: path, run: func(ctx context.Context, _ *bench, p *process) (figures, error) {
		grown, err := p.peakGrowth(func() error { _, err := fetch(ctx, p); return err })
		return figures{memoryGrowth: grown / mebibyte}, err
	}}
}

func memoryOfRowsIn(n int64) *load {
	return &load{name: "/import", run: func(ctx context.Context, _ *bench, p *process) (figures, error) {
		grown, err := p.peakGrowth(func() error { return importRows(ctx, p, n) })
		return figures{memoryGrowth: grown / mebibyte}, err
	}}
}

func importRows(ctx context.Context, p *process, n int64) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	body, w := io.Pipe()
	defer body.Close()
	writer.Go(func() { w.CloseWithError(writeRows(w, n)) })

	var answer bytes.Buffer
	if err := transfer(ctx, http.MethodPost, p.url+"/import", body, &answer); err != nil {
		return err
	}
	var got, want struct{ Rows, Score float64 }
	for i := range n {
		want.Rows, want.Score = want.Rows+1, want.Score+float64(i%1000)/8
	}
	if err := json.Unmarshal(answer.Bytes(), &got); err != nil || got != want {
		return fmt.Errorf("POST /import: got %#.200q, want %+v", answer.Bytes(), want)
	}
	return nil
}

// pingWhileExporting pings beside readers that each take n rows of the table, over and over.
func pingWhileExporting(n int64) *load {
	const route, checked = "/nonblocking/rows?n=", 1000
	path := route + strconv.FormatInt(n, 10)
	size := sync.OnceValue(func() int64 {
		var lines digest
		_ = writeRows(&lines, n)
		return lines.Bytes + 1 // Each newline is a comma or the last bracket.
	})
	return &load{name: path, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		// This also has the server make its table.
		first := answer{route + strconv.Itoa(checked), "application/json", rowArray(checked)}
		if err := first.check(ctx, p.url); err != nil {
			return nil, fmt.Errorf("GET %s: %w", first.path, err)
		}
		heavy := loadtest.Options{URL: p.url + path, Concurrency: exportReaders, Timeout: transferTimeout}
		pings, exports, err := pingBeside(ctx, p, min(b.duration, longestExports), heavy)
		if err != nil {
			return nil, err
		}
		if exports.Bytes != exports.OK*size() {
			return nil, fmt.Errorf("GET %s: %d exports had %d bytes in all, want %d each", path, exports.OK, exports.Bytes, size())
		}
		return figures{pingP99: milliseconds(pings.Latency.P99), rowRate: exports.Throughput() * float64(n)}, nil
	}}
}

// transfer sends any body as NDJSON, and copies a successful answer to w, uncompressed on the wire.
func transfer(ctx context.Context, method, url string, body io.Reader, w io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return err
	}
	if body != nil {
		req.Header.Set("Content-Type", ndjson)
	}
	client := http.Client{Timeout: transferTimeout, Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(res.Body, 200))
		return fmt.Errorf("%s %s: got %d %#q", method, url, res.StatusCode, text)
	}
	_, err = io.CopyBuffer(w, res.Body, make([]byte, 256<<10))
	return err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
