package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/argon2"
)

func TestWorkCountsOnlyWithinThePeriod(t *testing.T) {
	for _, c := range []struct {
		planned, latency int
		want             float64
	}{{0, 900, 0}, {900, 400, 0.75}, {1200, 100, 1}, {1900, 400, 0.25}, {0, 4000, 0.25}, {2000, 0, 0}} {
		if got := shareWithin(sample(c.planned, c.latency, 200), time.Second, 2*time.Second); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTotalWorkAndLeastServedKind(t *testing.T) {
	ours, fiber := trial{apiSubject, mixedWork.load}, trial{"fiber", mixedWork.load}
	r := newReport(parse(t, "-rounds 2 -measures mixed"), samples{
		{ours, hashRate}: {1, 4}, {fiber, hashRate}: {4, 4},
		{ours, passwordRate}: {30, 10}, {fiber, passwordRate}: {40, 20},
		{ours, exportRate}: {12, 6}, {fiber, exportRate}: {8, 8},
	})
	got := map[metric]ratio{}
	for _, q := range r.Measures[0].Ratios {
		got[q.Metric] = q
	}
	if q := got[totalWork]; !slices.Equal(q.Rounds, []float64{1, 0.75}) || q.Result != met {
		t.Errorf("total work: %+v", q)
	}
	if q := got[leastServed]; !slices.Equal(q.Rounds, []float64{0.25, 0.5}) || q.Result != missed {
		t.Errorf("least served kind: %+v", q)
	}
}

func TestCheaperPasswordHashIsRefused(t *testing.T) {
	salt := []byte("sixteen bytes ok")
	for passes, ok := range map[uint32]bool{1: false, 2: true} {
		encode := base64.RawStdEncoding.EncodeToString
		key := argon2.IDKey([]byte("password"), salt, passes, 19<<10, 1, 32)
		_, p := mock(t, http.StatusOK, fmt.Sprintf("$argon2id$v=19$m=19456,t=%d,p=1$%s$%s", passes, encode(salt), encode(key)))
		if _, err := passwords(1).check(t.Context(), p); (err == nil) != ok {
			t.Errorf("%d passes: %v", passes, err)
		}
	}
}
