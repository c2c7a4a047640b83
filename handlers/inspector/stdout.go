package inspector

import (
	"io"
	"os"
	"sync"
	"time"
)

// A tap stands between the program and its standard output. It is a file and not a pipe, because a
// file can be read to its end without waiting: all that was printed before a move comes before it.
type tap struct {
	stdout, file *os.File
	printed      func(string)
	closing      chan struct{}
	ticker       sync.WaitGroup

	mu   sync.Mutex
	read int64
}

func tapStdout(printed func(string)) (*tap, error) {
	file, err := os.CreateTemp("", "oneloop-output-")
	if err != nil {
		return nil, err
	}
	t := &tap{stdout: os.Stdout, file: file, printed: printed, closing: make(chan struct{})}
	os.Stdout = file
	t.ticker.Go(func() { // so that a line appears when it is printed, even if no move follows
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				t.drain()
			case <-t.closing:
				return
			}
		}
	})
	return t, nil
}

// drain passes on what has been printed since it was last called.
func (t *tap) drain() {
	t.mu.Lock()
	defer t.mu.Unlock()
	info, err := t.file.Stat()
	if err != nil || info.Size() == t.read {
		return
	}
	text, _ := io.ReadAll(io.NewSectionReader(t.file, t.read, info.Size()-t.read)) // the next call gets any rest
	t.read += int64(len(text))
	_, _ = t.stdout.Write(text) // as with fmt.Println, nobody asks
	t.printed(string(text))
}

func (t *tap) close() {
	close(t.closing)
	t.ticker.Wait()
	os.Stdout = t.stdout
	t.drain()
	_ = t.file.Close()
	_ = os.Remove(t.file.Name())
}
