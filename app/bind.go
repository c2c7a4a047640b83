package app

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/internal/text"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// smallBody is the most that is parsed on the loop. It takes about as long as the trip
// to a worker and back.
const smallBody = 8 << 10

// Bind parses the request's JSON body into a fresh T, on a worker if it is big. It
// awaits whatever the size, so that a handler behaves the same for every body. Loop
// only, except in an [OffLoop] route.
//
// Field names match in any letter case, unknown members are skipped, and a number that
// lands in an interface is a json.Number, with all its digits. A body that is not JSON,
// or does not fit T, gives an [*Error] that says where.
func Bind[T any](c *Ctx) (T, error) {
	return parseBody(c, "app.Bind", func() (v T, err error) {
		err = c.req.decodeJSON(&v)
		return v, err
	})
}

// parseBody runs parse, which must touch no loop state, where it holds up nobody.
func parseBody[T any](c *Ctx, call string, parse func() (T, error)) (v T, err error) {
	if c.req.refusal != nil {
		return v, c.req.refusal // middleware is asking for a body that was never read
	}
	if c.req.route.streamsBody {
		return v, errStreamedBody
	}
	if c.offLoop() {
		v, err = parse()
	} else if loop.MustHold(c, call); len(c.req.body) > smallBody {
		v, err = workers.CPU(c, func(context.Context) (T, error) { return parse() }).Await(c)
	} else if err = loop.Yield(c); err == nil {
		v, err = parse()
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return v, nil
}

// offLoop reports whether the caller is the handler of an off-loop route, which may block.
func (c *Ctx) offLoop() bool { return c.req.route.offLoop && !c.App().loop.Held() }

// contentType returns the request's media type, in lower case, and its parameters.
func (h *head) contentType() (media string, params map[string]string) {
	value := h.header("Content-Type")
	if value == jsonType {
		return value, nil
	}
	media, _, _ = strings.Cut(value, ";")
	_, params, _ = mime.ParseMediaType(value) // a malformed parameter counts as absent
	return strings.ToLower(trimBlanks(media)), params
}

func (r *request) decodeJSON(v any) error {
	media, params := r.contentType()
	switch {
	case media == jsonType || media == "text/json" || strings.HasSuffix(media, "+json"):
	case (media == "" || media == "text/plain" || media == formType) && r.header("Origin") == "":
		// This is how curl -d and many scripts label JSON. From a browser it is refused,
		// because any site can make one send those types without asking first.
	default:
		return Errorf(http.StatusUnsupportedMediaType, "the body's Content-Type is %.60q; send application/json", media)
	}
	body, err := text.Decode(r.body, params["charset"])
	if err != nil {
		return &Error{Status: http.StatusUnsupportedMediaType, Detail: err.Error()}
	}
	err = jsonx.Unmarshal(body, v)
	if fault, ok := errors.AsType[*jsonx.DecodeError](err); ok {
		return &Error{Status: http.StatusBadRequest, Detail: fault.Error(), Err: fault}
	}
	return err
}
