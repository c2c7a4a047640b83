package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// formatVersion changes when a member of the JSON is removed or changes its meaning.
const formatVersion = 1

type report struct {
	Version  int               `json:"version"`
	Date     time.Time         `json:"date"`
	Machine  machine           `json:"machine"`
	Versions map[string]string `json:"versions"`
	Rounds   int               `json:"rounds"`
	Seconds  float64           `json:"trial_seconds"`
	Measures []section         `json:"measures"`
	Notices  []string          `json:"notices,omitempty"`
}

type section struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Figures []figure `json:"figures"`
	Ratios  []ratio  `json:"ratios,omitempty"`
}

type figure struct {
	Server string `json:"server"`
	Load   string `json:"load"`
	Metric metric `json:"metric"`
	series
	AtMost float64 `json:"at_most,omitempty"`
	Result string  `json:"result,omitempty"` // met or missed, if there is a target.
}

type ratio struct {
	Top    string `json:"top"`
	Bottom string `json:"bottom"`
	Metric metric `json:"metric"`
	series
	AtLeast float64 `json:"at_least,omitempty"`
	AtMost  float64 `json:"at_most,omitempty"`
	Result  string  `json:"result,omitempty"` // met or missed, if there is a target.
}

const met, missed = "met", "missed"

type series struct {
	Median float64   `json:"median"`
	Rounds []float64 `json:"rounds"`
}

func newSeries(rounds []float64) series {
	sorted := slices.Sorted(slices.Values(rounds))
	n := len(sorted)
	return series{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Rounds: rounds}
}

func newReport(s settings, all samples) report {
	r := report{Version: formatVersion, Date: time.Now().UTC().Truncate(time.Second), Rounds: s.rounds, Seconds: s.duration.Seconds()}
	for _, m := range s.measures {
		sec := section{Name: m.name, Title: m.title}
		listed := map[reading]bool{}
		for _, c := range m.comparisons {
			for _, side := range []reading{c.top, c.bottom} {
				if all[side] != nil && !listed[side] {
					listed[side] = true
					sec.Figures = append(sec.Figures, m.figure(side, all[side]))
				}
			}
			if rounds := c.ratios(all); rounds != nil {
				sec.Ratios = append(sec.Ratios, c.judge(rounds, m.manyLoads()))
			}
		}
		slices.SortStableFunc(sec.Figures, func(a, b figure) int { return strings.Compare(string(a.Metric), string(b.Metric)) })
		if len(sec.Figures) > 0 {
			r.Measures = append(r.Measures, sec)
		}
	}
	return r
}

// figure holds a reading to any target that m has for it.
func (m measure) figure(r reading, rounds []float64) figure {
	f := figure{Server: r.server, Load: r.load.name, Metric: r.metric, series: newSeries(rounds)}
	for _, c := range m.comparisons {
		if c.top == r && c.bottom.load == nil && c.atMost != 0 {
			f.AtMost, f.Result = c.atMost, missed
			if f.Median <= c.atMost {
				f.Result = met
			}
		}
	}
	return f
}

// manyLoads reports whether a server's name alone would not tell m's ratios apart.
func (m measure) manyLoads() bool {
	return slices.ContainsFunc(m.comparisons, func(c comparison) bool { return c.top.load != m.comparisons[0].top.load })
}

// ratios divides within each round, so that a slow spell of the machine cancels out.
// It returns nil unless both sides ran.
func (c comparison) ratios(all samples) (rounds []float64) {
	if c.derive != nil {
		return c.derive(all)
	}
	for i := range min(len(all[c.top]), len(all[c.bottom])) {
		rounds = append(rounds, all[c.top][i]/all[c.bottom][i])
	}
	return rounds
}

// judge holds the median of the rounds' ratios to c's target.
func (c comparison) judge(rounds []float64, nameLoads bool) ratio {
	r := ratio{Top: c.top.server, Bottom: c.bottom.server, Metric: c.top.metric, series: newSeries(rounds), AtLeast: c.atLeast, AtMost: c.atMost}
	if nameLoads || c.top.load != c.bottom.load {
		r.Top, r.Bottom = c.top.String(), c.bottom.String()
	}
	switch {
	case c.atLeast == 0 && c.atMost == 0:
	case r.Median >= c.atLeast && (c.atMost == 0 || r.Median <= c.atMost):
		r.Result = met
	default:
		r.Result = missed
	}
	return r
}

// verdict returns an error if a target was missed.
func (r report) verdict() error {
	results := map[string]int{}
	for _, sec := range r.Measures {
		for _, f := range sec.Figures {
			results[f.Result]++
		}
		for _, q := range sec.Ratios {
			results[q.Result]++
		}
	}
	if results[missed] > 0 {
		return fmt.Errorf("missed %d of %d targets", results[missed], results[missed]+results[met])
	}
	return nil
}

func (r report) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, sec := range r.Measures {
		fmt.Fprintf(w, "\n%s: %s\n  \t\tmedian\trange\ttarget\n", sec.Name, sec.Title)
		for _, f := range sec.Figures {
			target := ""
			if f.Result != "" {
				target = fmt.Sprintf("%g or less: %s", f.AtMost, f.Result)
			}
			fmt.Fprintf(w, "  %s\t%s %s\t%s\t%s\n", f.Metric, f.Server, f.Load, f.cells(""), target)
		}
		for _, q := range sec.Ratios {
			target := "none"
			if q.AtMost != 0 {
				target = fmt.Sprintf("%gx or less: %s", q.AtMost, q.Result)
			} else if q.AtLeast != 0 {
				target = fmt.Sprintf("%gx or more: %s", q.AtLeast, q.Result)
			}
			fmt.Fprintf(w, "  %s\t%s ÷ %s\t%s\t%s\n", q.Metric, q.Top, q.Bottom, q.cells("x"), target)
		}
	}
	var versions []string
	for _, name := range slices.Sorted(maps.Keys(r.Versions)) {
		versions = append(versions, name+" "+r.Versions[name])
	}
	fmt.Fprintf(w, "\nRounds: %d, of %g s a trial. A ratio is the median of each round's ratio.\n", r.Rounds, r.Seconds)
	fmt.Fprintf(w, "Machine: %s, %d cores shared with the load, %s\n", r.Machine.CPU, r.Machine.Cores, r.Machine.Platform)
	fmt.Fprintf(w, "Versions: %s\n", strings.Join(versions, ", "))
	for _, text := range r.Notices {
		fmt.Fprintf(w, "Notice: %s\n", text)
	}
	return w.Flush()
}

func (s series) cells(unit string) string {
	return fmt.Sprintf("%s%s\t%s to %s", number(s.Median), unit, number(slices.Min(s.Rounds)), number(slices.Max(s.Rounds)))
}

// number writes at least three significant digits, and no exponent.
func number(v float64) string {
	if v == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(v))))), 64)
}

func (r report) save(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
