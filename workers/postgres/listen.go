package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/oneloop-go/oneloop/loop"
)

const (
	// quietTime is how long a listener hears nothing before it pings, and then how long it waits.
	quietTime             = 10 * time.Second
	firstRetry, lastRetry = 50 * time.Millisecond, 2 * time.Second
)

// Listen calls heard with the payload of each NOTIFY on channel, until c ends. It awaits the
// subscription, and fails if it cannot make one. Loop only.
//
// It has a connection of its own, made with db's settings. If that breaks, it keeps trying to make
// another, and calls missed once it is listening again: whatever was sent in between is lost.
// Both functions run on the loop, one call at a time and in order, and may await.
//
// It pings after 10 s of silence, and gives up on the connection after 10 s more. It pauses for up to 2 s
// between attempts to reconnect. A channel belongs to the whole database, not to a schema.
func Listen(c loop.Context, db *sql.DB, channel string, heard func(t *loop.Task, payload string), missed func(t *loop.Task, cause error)) error {
	loop.MustHold(c, "postgres.Listen")
	l := &listener{c: c, channel: channel, heard: heard, missed: missed}
	subscribed, ctx, settle := loop.Offload[*pgx.Conn](c)
	go func() { settle(l.start(ctx, db)) }()
	conn, err := subscribed.Await(c)
	if err != nil {
		return fmt.Errorf("postgres: listen to %q: %w", channel, err)
	}
	_, lasting, done := loop.Offload[loop.Void](c) // so that closing the loop waits for the goroutine
	lasting, stop := context.WithCancel(lasting)
	context.AfterFunc(c, stop) // a listener ends with its request, where a job would run on
	go func() {
		defer done(loop.Void{}, nil)
		l.run(lasting, conn)
	}()
	return nil
}

type listener struct {
	c       loop.Context
	config  *pgx.ConnConfig
	channel string
	heard   func(*loop.Task, string)
	missed  func(*loop.Task, error)
}

func (l *listener) start(ctx context.Context, db *sql.DB) (*pgx.Conn, error) {
	pooled, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	err = pooled.Raw(func(driverConn any) error {
		conn, ok := driverConn.(interface{ Conn() *pgx.Conn })
		if !ok {
			return errors.New("the database was not opened with pgx")
		}
		l.config = conn.Conn().Config()
		return nil
	})
	if err := errors.Join(err, pooled.Close()); err != nil {
		return nil, err
	}
	l.config.OnNotification = nil // it was bound to the pooled connection
	l.config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()} // a wait is no query to cancel
	}
	return l.subscribe(ctx)
}

func (l *listener) subscribe(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, l.config)
	if err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, quietTime)
	defer cancel()
	if _, err := conn.Exec(brief, "listen "+pgx.Identifier{l.channel}.Sanitize()); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func (l *listener) run(ctx context.Context, conn *pgx.Conn) {
	for {
		var cause error
		for cause == nil {
			cause = l.relay(ctx, conn)
		}
		hangUp(conn)
		if conn = l.resubscribe(ctx); conn == nil {
			return
		}
		l.call(func(t *loop.Task) { l.missed(t, cause) })
	}
}

// relay delivers the next notification, or else checks that the silence is not a dead connection.
func (l *listener) relay(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, quietTime)
	defer cancel()
	n, err := conn.WaitForNotification(waiting)
	switch {
	case n != nil:
		l.call(func(t *loop.Task) { l.heard(t, n.Payload) })
		return ctx.Err()
	case waiting.Err() != nil && ctx.Err() == nil:
		pinging, cancel := context.WithTimeout(ctx, quietTime)
		defer cancel()
		return conn.Ping(pinging)
	default:
		return err
	}
}

// resubscribe returns nil once ctx has ended.
func (l *listener) resubscribe(ctx context.Context) *pgx.Conn {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		if conn, err := l.subscribe(ctx); err == nil {
			return conn
		}
	}
}

// call waits for f, so that a backlog stays with the server.
func (l *listener) call(f func(*loop.Task)) {
	// Its own task confines a Goexit. The loop reports a panic, and any other error is c's end.
	_ = loop.Of(l.c).Do(l.c, func(t *loop.Task) error {
		return loop.Go(t, func(t *loop.Task) error { f(t); return nil }).Err(t)
	})
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	_ = conn.Close(ctx) // it closes the socket whatever it returns
}
