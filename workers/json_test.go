package workers_test

import (
	"errors"
	"math"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestJSON(t *testing.T) {
	onLoop(t, func(c *loop.Task) {
		v, err := workers.DecodeJSON[any](c, []byte("\ufeff{\"id\": 9007199254740993}")).Await(c)
		wantErr(t, "decode", err, nil)
		if text, err := workers.EncodeJSON(c, v).Await(c); err != nil || string(text) != `{"id":9007199254740993}` {
			t.Errorf("got %s, %v", text, err)
		}
		part, err := workers.DecodeJSON[[]int](c, []byte("[1,\n true]")).Await(c)
		if e, ok := errors.AsType[*workers.JSONError](err); !ok || e.Line != 2 || e.Pointer != "/1" || part != nil {
			t.Errorf("got %v, %v", part, err)
		}
		if text, err := workers.EncodeJSON(c, math.NaN()).Await(c); err == nil {
			t.Errorf("NaN became %s", text)
		}
	})
}
