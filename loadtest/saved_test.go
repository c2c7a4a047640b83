package loadtest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

// The files in testdata hold what commit 4fcce53 saved for these runs.
var savedRuns = map[string]func(*testing.T) (any, error){
	"load-v1.json": func(t *testing.T) (any, error) {
		opts := loadtest.Options{Rate: 10, Duration: time.Second, Slot: 500 * ms, Timeout: time.Second, Dial: newLoopMock(t).dial}
		report, err := loadtest.RunAll(t.Context(), opts,
			"http://mock.test/?status=302", "http://mock.test/?await=199ms&status=503", "http://mock.test/?await=2s")
		if err != nil {
			return nil, err
		}
		for _, r := range append(report.Results, report.Total) {
			r.Start = r.Start.UTC()
		}
		return report, nil
	},
	"freeze-v1.json": func(t *testing.T) (any, error) {
		return loadtest.FindFreeze(t.Context(), loadtest.FreezeOptions{
			Probe: loadtest.Request{URL: "http://mock.test/ping"}, Suspects: []loadtest.Request{{URL: "http://mock.test/s?block=100ms"}},
			Duration: time.Second, Dial: newLoopMock(t).dial,
		})
	},
}

// savedAndFresh decodes a saved file, and what the same run saves today.
func savedAndFresh[T any](t *testing.T, name string) (saved, fresh T) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		res, runErr := savedRuns[name](t)
		data, jsonErr := json.Marshal(res)
		file, fileErr := os.ReadFile("testdata/" + name)
		if err := errors.Join(runErr, jsonErr, fileErr, json.Unmarshal(data, &fresh), json.Unmarshal(file, &saved)); err != nil {
			t.Fatal(err)
		}
	})
	return saved, fresh
}

// members lists the path and type of every member of a JSON value.
func members(into map[string]bool, path string, v any) map[string]bool {
	into[fmt.Sprintf("%s %T", path, v)] = true
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			members(into, path+"."+name, member)
		}
	case []any:
		for _, element := range v {
			members(into, path+"[]", element)
		}
	}
	return into
}

func TestASavedLoadOfVersion1KeepsItsMeaning(t *testing.T) {
	if saved, fresh := savedAndFresh[any](t, "load-v1.json"); !reflect.DeepEqual(saved, fresh) {
		t.Errorf("saved:\n%v\ntoday:\n%v", saved, fresh)
	}
}

// The calls of a search come at random times, so this compares what does not depend on those.
func TestASavedFreezeOfVersion1KeepsItsMeaning(t *testing.T) {
	before, after := savedAndFresh[any](t, "freeze-v1.json")
	today := members(map[string]bool{}, "", after)
	for member := range members(map[string]bool{}, "", before) {
		// Only a slot in which nothing was due has no latency.
		if !today[member] && !strings.HasSuffix(member, "<nil>") {
			t.Errorf("%s is gone", member)
		}
	}

	type result struct {
		URL               string
		Start             time.Time
		Rate, Concurrency float64
		Sent              int
		Elapsed           float64 `json:"elapsed_ms"`
	}
	type file struct {
		Version   int
		Verdict   string
		Threshold float64 `json:"threshold_ms"`
		Baseline  result
		Findings  []struct {
			Freeze float64 `json:"freeze_ms"`
			Calls  []struct {
				End   float64 `json:"end_ms"`
				Held  float64 `json:"held_ms"`
				Froze bool
			}
			Probe, Suspect, After result
		}
	}
	saved, fresh := savedAndFresh[file](t, "freeze-v1.json")
	for _, res := range []file{saved, fresh} {
		f := res.Findings[0]
		last := f.Calls[len(f.Calls)-1]
		equal(t, "head", fmt.Sprintf("%d %s %v %d", res.Version, res.Verdict, res.Threshold, res.Baseline.Sent), "1 freeze 50 50")
		equal(t, "loads", [4]float64{f.Probe.Rate, f.After.Rate, f.Suspect.Rate, f.Suspect.Concurrency}, [4]float64{200, 200, 0, 1})
		equal(t, "URLs", f.Probe.URL+f.After.URL+f.Suspect.URL, "http://mock.test/pinghttp://mock.test/pinghttp://mock.test/s?block=100ms")
		equal(t, "freeze_ms is the block", math.Abs(f.Freeze-100) <= 5, true)
		equal(t, "held_ms is too", math.Abs(last.Held-100) <= 5 && last.Froze, true)
		equal(t, "calls", len(f.Calls), f.Suspect.Sent)
		equal(t, "the suspect's start", f.Suspect.Start, f.Probe.Start)
		equal(t, "the probe covers the calls", last.End < f.Probe.Elapsed, true)
		equal(t, "after follows them", f.After.Start.Sub(f.Probe.Start).Seconds()*1000 > last.End, true)
	}
}
