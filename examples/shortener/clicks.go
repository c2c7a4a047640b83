package main

import (
	"context"
	"database/sql"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

type target struct{ ID, URL string }

// A batch is clicks on their way to the database. Its number is saved with it, so that it counts
// once even if it is sent again after a commit whose answer was lost.
type batch struct {
	replica string
	number  int64
	clicks  map[string]int64
}

func (s *server) redirect(c *app.Ctx, in byCode) (api.Redirect, error) {
	to, err := s.targets.Get(c, in.Code, func(t *loop.Task) (target, error) { return s.lookUp(t, in.Code) })
	if err == nil && c.Method() == http.MethodGet {
		s.clicks[to.ID]++
	}
	return api.Redirect(to.URL), ifNoRows(err, errNoLink)
}

func (s *server) lookUp(t *loop.Task, code string) (target, error) {
	c, cancel := loop.WithTimeout(t, 5*time.Second)
	defer cancel()
	return workers.QueryOne[target](c, s.db, "select id, url from links where code = $1", code).Await(c)
}

// flush saves the batch that failed last time, if one did, and then the clicks since. Runs never overlap.
func (s *server) flush(t *loop.Task) error {
	if err := s.save(t); err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(s.clicks)), 500) {
		s.unsaved = batch{s.unsaved.replica, s.unsaved.number + 1, map[string]int64{}}
		for _, id := range ids {
			s.unsaved.clicks[id] = s.clicks[id]
			delete(s.clicks, id)
		}
		if err := s.save(t); err != nil {
			return err
		}
	}
	return nil
}

// lastFlush has no next tick to fall back on, so it tries three times.
func (s *server) lastFlush(t *loop.Task) error {
	err := s.flush(t)
	for tries := 1; err != nil && tries < 3 && loop.Sleep(t, time.Second) == nil; tries++ {
		err = s.flush(t)
	}
	return err
}

func (s *server) save(t *loop.Task) error {
	if s.unsaved.clicks == nil {
		return nil
	}
	c, cancel := loop.WithTimeout(t, 10*time.Second)
	defer cancel()
	err := s.write(c, s.unsaved.add)
	if err == nil {
		s.unsaved.clicks = nil
	}
	return err
}

// add runs off the loop.
func (b batch) add(ctx context.Context, tx *sql.Tx) (changes []change, err error) {
	_, err = workers.ScanOne[int64](ctx, tx, `insert into flushes values ($1, $2) on conflict (replica)
		do update set number = excluded.number where flushes.number < excluded.number returning number`, b.replica, b.number)
	if err != nil {
		return nil, ifNoRows(err, nil) // it has been added already
	}
	for _, id := range slices.Sorted(maps.Keys(b.clicks)) { // replicas lock rows in the same order
		clicked, err := workers.ScanAll[change](ctx, tx, // none, if the link has been deleted
			"update links set clicks = clicks + $1 where id = $2 returning owner, 'clicked' as kind, code, clicks as count", b.clicks[id], id)
		if err != nil {
			return nil, err
		}
		changes = append(changes, clicked...)
	}
	return changes, nil
}
