package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/postgres"
)

type Event struct {
	Code  string `json:"code,omitempty"`
	Count int64  `json:"count,omitempty" doc:"The link's clicks so far, or the links that were imported"`
}

// A change is an event, its name and whose feed it is for.
type change struct {
	Owner, Kind string
	Event
}

const (
	channel   = "shortener_v1" // named for the format of its payloads
	everybody = "everybody"    // a topic, as each user's id is
)

// write runs job as a transaction, off the loop. If that commits, every replica learns of its changes.
func (s *server) write(c loop.Context, job func(context.Context, *sql.Tx) ([]change, error)) error {
	changes, err := workers.Tx(c, s.db, func(ctx context.Context, tx *sql.Tx) ([]change, error) {
		changes, err := job(ctx, tx)
		for i := 0; s.shared && err == nil && i < len(changes); i++ {
			payload, _ := json.Marshal(changes[i]) // a change always encodes
			_, err = tx.ExecContext(ctx, "select pg_notify($1, $2)", channel, string(payload))
		}
		return changes, err
	}).Await(c)
	for _, ch := range changes {
		if s.shared {
			s.evict(c, ch) // now, since the response may be faster than the notification
		} else {
			s.apply(c, ch)
		}
	}
	return err
}

func (s *server) listen(a *app.App) {
	a.OnStart(func(t *loop.Task) error {
		return postgres.Listen(t, s.db, channel, func(t *loop.Task, payload string) {
			var ch change
			if err := json.Unmarshal([]byte(payload), &ch); err != nil {
				a.Log().Error().Err(err).Msg("ignored a notification")
				return
			}
			s.apply(t, ch)
		}, func(t *loop.Task, cause error) {
			a.Log().Warn().Err(cause).Msg("may have missed changes")
			s.targets.Clear(t)
			s.hub.Publish(t, everybody, streaming.Event{Name: streaming.MissedEvent, Data: "unknown"})
		})
	})
}

func (s *server) apply(c loop.Context, ch change) {
	s.evict(c, ch)
	_ = s.hub.PublishJSON(c, ch.Owner, ch.Kind, ch.Event) // an Event always encodes
}

func (s *server) evict(c loop.Context, ch change) {
	if ch.Kind != "clicked" {
		s.targets.Delete(c, ch.Code)
	}
}

func (s *server) feed(c *app.Ctx, _ api.None) (streaming.Body, error) {
	return s.hub.SubscribeFor(5*time.Minute, me(c), everybody), nil // and then its token is checked again
}
