package api_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
)

var tallied atomic.Int64

// A tally counts how often it is decoded.
type tally struct{ _ [200]byte }

func (*tally) UnmarshalJSON([]byte) error { tallied.Add(1); return nil }

type basket struct {
	Name   string             `json:"name" validate:"required"`
	Lines  []tally            `json:"lines" validate:"max=100"`
	Groups map[string][]tally `json:"groups" validate:"dive,lte=100"`
	Either []int              `json:"either" validate:"max=1|min=3"`
	Free   []tally            `json:"free"`
}

func TestDecodingStopsAtAMaxRule(t *testing.T) {
	a, r := newAPI()
	api.Post(r, "/one", func(_ *app.Ctx, in basket) (int, error) { return len(in.Lines) + len(in.Either), nil })
	api.Post(r, "/list", ignore[struct {
		Body []tally `validate:"max=100"`
	}])
	api.Import(r, "/rows", 8*app.MiB, func(c *app.Ctx, _ api.None, rows streaming.Source[basket]) (_ api.None, err error) {
		for _, err = range rows.Batches(c) { //nolint:revive // a failure comes last
		}
		return api.None{}, err
	})
	client := apptest.Start(t, a)
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	flood := many("{}", 300_000)
	for _, tt := range []struct {
		path, body string
		faults     []string
	}{
		{"/one", `{"LINES":` + flood + `,"name":"a"}`, []string{"body lines: must have at most 100 items"}},
		{"/one", `{"groups":{"a":` + flood + `}}`, []string{"body name: is required", "body groups.a: must have at most 100 items"}},
		{"/list", flood, []string{"body : must have at most 100 items"}},
		{"/rows", `[{"name":"a","lines":` + flood + `}]`, []string{"body lines: must have at most 100 items"}},
	} {
		tallied.Store(0)
		wantFaults(t, client.Post(tt.path, tt.body), tt.faults...)
		if n := tallied.Load(); n != 101 {
			t.Errorf("%s %.20s: %d items were decoded", tt.path, tt.body, n)
		}
	}
	want(t, client.Post("/one", `{"name":"a","lines":`+many("{}", 100)+`,"either":`+many("1", 50_000)+`}`), 200, "50100")
	for path, body := range map[string]string{"/one": `{"free":` + flood + `}`, "/rows": `[{"free":` + flood + `}]`} {
		if res := client.Post(path, body); res.Status != 413 {
			t.Errorf("%s with no rule: got %v", path, res)
		}
	}
}

type branch struct {
	N    int      `json:"n" validate:"required"`
	Kids []branch `json:"k"`
}

// deepBody has many good values at the bottom of a deep tree, and then last.
func deepBody(depth, width int, last string) string {
	return strings.Repeat(`{"n":1,"k":[`, depth) + strings.Repeat(`{"n":1},`, width) + last + strings.Repeat("]}", depth)
}

func TestAMisfitHidesOnlyItsOwnRules(t *testing.T) {
	a, r := newAPI()
	api.Post(r, "/", ignore[branch])
	res := apptest.Start(t, a).Post("/", deepBody(100, 1, `{"n":"x"},{"n":0}`)) // too deep for their names to differ
	if got := apptest.JSON[app.Problem](res).Fields; len(got) != 2 || got[0].Reason == got[1].Reason {
		t.Errorf("got %v", got)
	}
}

func BenchmarkDeepMisfit(b *testing.B) {
	a, r := newAPI()
	api.Post(r, "/", ignore[branch])
	client, body := apptest.Start(b, a), deepBody(250, 110_000, `{"n":"x"}`)
	for b.Loop() {
		if res := client.Post("/", body); res.Status != 422 {
			b.Fatal(res)
		}
	}
}
