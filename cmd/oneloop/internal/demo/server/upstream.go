package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// An upstream is a slow HTTP service on loopback that stands for someone else's API.
// It runs on net/http, so it keeps answering while the loop is frozen. Its fields do not
// change once the app is serving, so jobs may read them.
type upstream struct {
	addr   net.Addr
	client *http.Client
}

func newUpstream(a *app.App) *upstream {
	u := &upstream{client: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: a.Config().IOWorkers},
		Timeout:   maxDelay + 5*time.Second,
	}}
	service := &http.Server{Handler: http.HandlerFunc(answerSlowly), ReadHeaderTimeout: 10 * time.Second}
	stopped := make(chan struct{})

	a.OnStart(func(t *loop.Task) error {
		ln, err := workers.IO(t, func(context.Context) (net.Listener, error) {
			return net.Listen("tcp", "127.0.0.1:0")
		}).Await(t)
		if err != nil {
			return fmt.Errorf("start the upstream service: %w", err)
		}
		u.addr = ln.Addr()
		go func() {
			defer close(stopped)
			_ = service.Serve(ln) // any failure shows in the calls to it
		}()
		return nil
	})
	a.OnShutdown(func(t *loop.Task) error {
		_, err := workers.DoIO(t, func(context.Context) error {
			u.client.CloseIdleConnections()
			err := service.Close()
			<-stopped
			return err
		}).Await(t)
		return err
	})
	return u
}

func (u *upstream) url(delay time.Duration) string {
	return fmt.Sprintf("http://%s/?ms=%d", u.addr, delay.Milliseconds())
}

func answerSlowly(w http.ResponseWriter, r *http.Request) {
	delay, err := parseDelay(r.URL.Query().Get("ms"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(delay):
		fmt.Fprintf(w, "answered after %d ms", delay.Milliseconds())
	case <-r.Context().Done():
	}
}
