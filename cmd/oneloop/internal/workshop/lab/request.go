package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

// A reply is a request under way.
type reply struct {
	entered  atomic.Bool           // the handler has started
	answered atomic.Bool           // it has returned, with a response that is not a stream
	err      atomic.Pointer[error] // what it returned, if that was an error
	body     list[string]          // as it arrives
	hangUp   atomic.Bool           // set it to leave once more of the body arrives
	done     atomic.Bool
	status   int // read it once done
}

func (r *reply) text() string { return strings.TrimSpace(strings.Join(r.body.all(), "")) }

func (r *reply) succeeded() bool { return r.status/100 == 2 }

// String describes a reply that is done.
func (r *reply) String() string {
	switch err := r.err.Load(); {
	case err != nil:
		return fmt.Sprintf("status %d, for the error %q", r.status, *err)
	case r.text() == "":
		return fmt.Sprintf("status %d, with no body", r.status)
	case len(r.text()) > 80:
		return fmt.Sprintf("status %d, with %.80s...", r.status, r.text())
	}
	return fmt.Sprintf("status %d, with %s", r.status, r.text())
}

const replyHeader = "Lab-Reply"

// track is middleware that tells a reply what its handler does.
func (s *session) track(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		index, err := strconv.Atoi(c.Header(replyHeader))
		if err != nil {
			return err
		}
		r := s.sent.all()[index]
		r.entered.Store(true)
		if err = next(c); err != nil {
			r.err.Store(&err)
		}
		r.answered.Store(c.Response().Stream == nil)
		if p, ok := errors.AsType[*loop.PanicError](err); ok {
			s.fault("Your code panicked at %s:\n%v", s.lineIn(p.Stack), p)
		}
		return err
	}
}

// get starts a request to the learner's handler.
func (s *session) get(query string) *reply { return s.send(http.MethodGet, "/exercise?"+query, nil) }

func (s *session) send(method, target string, body []byte) *reply {
	r := new(reply)
	req, err := http.NewRequestWithContext(s.ctx, method, apptest.BaseURL+target, bytes.NewReader(body))
	if err != nil {
		s.fatal("%v", err)
	}
	req.Header.Set(replyHeader, strconv.Itoa(s.sent.add(r)))
	go func() {
		defer r.done.Store(true)
		if err := r.receive(s.client.HTTP, req); err != nil {
			s.fault("The response broke off: %v", err)
		}
	}()
	return r
}

func (r *reply) receive(client *http.Client, req *http.Request) error {
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	r.status = res.StatusCode
	for buf := make([]byte, 32<<10); !r.hangUp.Load(); {
		n, err := res.Body.Read(buf)
		r.body.add(string(buf[:n]))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) await(r *reply) *reply {
	s.until("The handler never answered", r.done.Load)
	return r
}

// ping takes a turn. It also waits for the answers of handlers that have returned, which it may have overtaken.
func (s *session) ping() {
	s.until("/ping never answered", s.send(http.MethodGet, "/ping", nil).done.Load)
	for _, r := range s.sent.all() {
		if r.answered.Load() {
			s.await(r)
		}
	}
}

// expect requires a successful reply whose body is want, as text or as a JSON string.
func (s *session) expect(r *reply, what string, want any) {
	if s.await(r); !r.succeeded() || strings.Trim(r.text(), `"`) != fmt.Sprint(want) {
		s.fatal("The answer should be %s, %v. It was %v.", what, want, r)
	}
}
