package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"strings"
	"unicode"

	"github.com/oneloop-go/oneloop/internal/accept"
	"github.com/oneloop-go/oneloop/loop"
)

// A Body is a response that is made as it is sent. Pass it to an app's Ctx.Stream, or to
// [Body.Copy]. Its methods return changed copies.
type Body struct {
	contentType string
	extension   string // for a download's name
	// open awaits the first chunk, and sets s.chunks. It may change the fields that describe s.
	open func(c loop.Context, client Client, s *Stream) error

	choices  []Body
	download bool
	name     string
	gzip     bool
	endless  bool
}

// ErrNotAcceptable is the failure of a body that has no format that its client accepts. An app
// answers it with 406.
var ErrNotAcceptable = errors.New("the request's Accept header allows none of the formats on offer")

// Negotiate is the choice that the client's Accept header likes best, or the first of equals.
// Only that one is read.
func Negotiate(choices ...Body) Body {
	for _, choice := range choices {
		if choice.contentType == "" {
			panic("streaming: each choice of Negotiate must have a content type of its own")
		}
	}
	return Body{choices: choices}
}

// Download has a browser save the body under name, which may be a user's text: it loses any
// folders and unsafe characters. A name with no extension gets that of the format.
func (b Body) Download(name string) Body {
	b.download, b.name = true, name
	return b
}

// Gzip compresses the body as it is sent, if the client accepts that.
func (b Body) Gzip() Body {
	b.gzip = true
	return b
}

// Endless marks a body whose source has no end of its own, such as a live feed. When shutdown
// begins it is ended after a whole row, instead of being waited for.
func (b Body) Endless() Body {
	b.endless = true
	return b
}

// Copy writes the body to w, off the loop, and gives the number of bytes. It is a job: a cancelled
// Await stops it and waits for any write in progress, so w is then the caller's again. Loop only.
func (b Body) Copy(c loop.Context, w io.Writer) *loop.Promise[int64] {
	loop.MustHold(c, "Body.Copy")
	promise, job, settle := loop.Offload[int64](c)
	lifetime, cancel := loop.WithCancel(c)
	context.AfterFunc(job, cancel)
	loop.Go(lifetime, func(t *loop.Task) error {
		var written int64
		var err error = &loop.PanicError{} // unless Open returns
		defer func() { settle(written, err) }()
		var s *Stream
		if s, err = b.Open(t, Client{Lifetime: t}); err == nil {
			written, err = wait(t, func(context.Context) (int64, error) { return s.WriteTo(w) })
			s.Close()
		}
		if errors.Is(err, context.Canceled) && job.Err() != nil {
			err = context.Cause(job) // such as the timeout of an Await
		}
		return nil
	})
	return promise
}

// A Client is whom a [Body] is opened for. Only a server needs it.
type Client struct {
	Lifetime   loop.Context    // ends when the client has gone, or the response is over
	Stopping   <-chan struct{} // closed when endless bodies should end; may be nil
	Disconnect func()          // cuts the client off, from any goroutine, without blocking; may be nil

	Accept, AcceptEncoding, LastEventID string // the request's headers
	Query                               string // the URL's query, still encoded
}

// Open starts the body, and waits under c for its first chunk, so that an early failure is an
// ordinary error. On the loop that wait is an await. The caller must close the stream.
func (b Body) Open(c loop.Context, client Client) (*Stream, error) {
	s := &Stream{Length: -1, client: client}
	if b.choices != nil {
		chosen, err := b.choose(client.Accept)
		if err != nil {
			return nil, err
		}
		b, s.Vary = chosen, "Accept"
	}
	if b.open == nil {
		return nil, errors.New("streaming: the body is the zero value")
	}
	s.ContentType, s.Endless = b.contentType, b.endless
	if err := b.open(c, client, s); err != nil {
		return nil, err
	}
	if b.download {
		s.Disposition = mime.FormatMediaType("attachment", map[string]string{"filename": safeName(b.name, b.extension)})
	}
	if b.gzip {
		s.Gzip()
	}
	return s, nil
}

func (b Body) choose(header string) (Body, error) {
	offers := make([]string, len(b.choices))
	for i, choice := range b.choices {
		offers[i], _, _ = strings.Cut(choice.contentType, ";")
	}
	best := accept.Best(header, offers)
	if best < 0 {
		return b, fmt.Errorf("%w: %s", ErrNotAcceptable, strings.Join(offers, ", "))
	}
	chosen := b.choices[best]
	chosen.gzip, chosen.endless = chosen.gzip || b.gzip, chosen.endless || b.endless
	if b.download {
		chosen = chosen.Download(b.name)
	}
	return chosen, nil
}

// safeName makes a name that any system can store, and that reads as what it is.
func safeName(name, extension string) string {
	const longest = 200 // bytes; file systems allow 255
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`"*:<>?|%`, r) {
			return '_'
		}
		return r
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.Trim(name, ". ")
	if own := path.Ext(name); own != "" && len(own) <= 10 && !strings.Contains(own, " ") {
		name, extension = strings.TrimSuffix(name, own), own
	}
	if name == "" {
		name = "download"
	}
	return strings.ToValidUTF8(name[:min(len(name), longest)], "") + extension
}
