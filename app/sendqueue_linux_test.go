package app_test

import (
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

// Left to itself, the kernel takes the whole of this response from the server.
func TestKernelQueuesLittleForAStalledReader(t *testing.T) {
	a, ended := wireBigApp(app.Config{WriteTimeout: 100 * time.Millisecond}, 1<<20)
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr)
	if err := w.Conn.(interface{ SetReadBuffer(int) error }).SetReadBuffer(64 << 10); err != nil {
		t.Fatal(err)
	}
	w.send(wireGet("/big"))
	if r := wireReceive(t, ended); r.Err == nil {
		t.Errorf("a megabyte that nobody read was written: %+v", r)
	}
}
