package work

import (
	"bufio"
	"errors"
	"io"
)

// A Stream is a body that writes itself, 64 KiB at a time. SetBodyStreamWriter
// would pass it through a pipe, and send it in chunks of 4 KiB.
type Stream func(*bufio.Writer) error

// SupportsBodyWriteTo tells fasthttp to call WriteTo and not Read.
func (Stream) SupportsBodyWriteTo() bool { return true }

func (Stream) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// WriteTo implements [io.WriterTo].
func (s Stream) WriteTo(w io.Writer) (int64, error) {
	counted := &counter{Writer: w}
	batched := bufio.NewWriterSize(counted, 64<<10)
	err := s(batched)
	if err == nil {
		err = batched.Flush()
	}
	return counted.n, err
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}
