package load

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/internal/display"
	"github.com/oneloop-go/oneloop/loadtest"
)

// An ErrorLimit is a count of failed requests over all URLs, or a share of any one URL's.
type ErrorLimit struct {
	text    string
	limit   float64
	percent bool
}

// UnmarshalText reads a count such as "5", or a share such as "0.1%".
func (l *ErrorLimit) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(limit >= 0) || percent && limit > 100 || !percent && limit != float64(int64(limit)) {
		return fmt.Errorf("%q is neither a count such as 5 nor a share such as 0.1%%", text)
	}
	*l = ErrorLimit{string(text), limit, percent}
	return nil
}

// Limits are what a run must keep to. The zero value asks only that it was not
// interrupted, and that every URL succeeded at least once. With any limit set, no
// request may fail unless Errors allows it: failures are often the quickest answers.
type Limits struct {
	P99    time.Duration // For each URL, so that a fast one cannot hide a slow one.
	Errors ErrorLimit
}

// Check returns one line for each limit that the run broke, or nil.
func (l Limits) Check(report *loadtest.Report) error {
	var broken []error
	add := func(format string, args ...any) { broken = append(broken, fmt.Errorf(format, args...)) }
	for _, r := range report.Results {
		if r.OK == 0 {
			add("no request to %s succeeded", r.URL)
		}
		if l.P99 > 0 && r.Latency.P99 > l.P99 {
			add("the p99 of %s is %s, above --max-p99 %v", r.URL, duration(r.Latency.P99), l.P99)
		}
		if l.Errors.percent && 100*float64(r.Failed) > l.Errors.limit*float64(r.Sent) {
			add("%s of %s requests to %s failed, above --max-errors %s", display.Int(r.Failed), display.Int(r.Sent), r.URL, l.Errors.text)
		}
	}
	total := report.Total
	if l.Errors.text != "" && !l.Errors.percent && float64(total.Failed) > l.Errors.limit {
		add("%s of %s requests failed, above --max-errors %s", display.Int(total.Failed), display.Int(total.Sent), l.Errors.text)
	}
	if l.Errors.text == "" && l.P99 > 0 && total.Failed > 0 {
		add("%s of %s requests failed; with a limit set, none may fail unless --max-errors allows it", display.Int(total.Failed), display.Int(total.Sent))
	}
	if total.Interrupted {
		add("interrupted after %s", seconds(total.Elapsed))
	}
	return errors.Join(broken...)
}
