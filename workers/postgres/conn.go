package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/oneloop-go/oneloop/internal/sqldb"
	"github.com/oneloop-go/oneloop/workers"
)

// cacheLife is how long a connection keeps its prepared statements. One whose argument was an
// integer would otherwise go on rounding it, with no error, after its column became numeric.
var cacheLife = 10 * time.Second

type connector struct {
	driver.Connector

	mu         sync.Mutex
	arrayNames map[uint32]string // by the type's OID
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	inner := opened.(*pgxConn)
	storeTimestampsInUTC(inner.Conn().TypeMap())
	acceptEnumSlices(inner.Conn().TypeMap())
	mode := inner.Conn().Config().DefaultQueryExecMode
	return &conn{
		pgxConn:   inner,
		connector: c,
		caches:    mode == pgx.QueryExecModeCacheStatement || mode == pgx.QueryExecModeCacheDescribe,
		cleared:   time.Now(),
	}, nil
}

// pgxConn is an alias so that embedding it does not hide its method Conn.
type pgxConn = stdlib.Conn

// A conn is pgx's connection, made to outlive changes to the schema and a server that goes silent.
type conn struct {
	*pgxConn
	connector      *connector
	caches         bool // whether it keeps prepared statements
	cleared, reset time.Time
}

// Unwrap returns pgx's own connection, a *stdlib.Conn, for the function given to sql.Conn.Raw.
func (c *conn) Unwrap() driver.Conn { return c.pgxConn }

func (c *conn) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return c.pgxConn.Ping(ctx)
}

func (c *conn) ResetSession(ctx context.Context) error {
	now := time.Now()
	expired := c.caches && now.Sub(c.cleared) > cacheLife
	if expired || now.Sub(c.reset) > time.Second/2 { // pgx pings after a second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerTimeout)
		defer cancel()
	}
	c.reset = now
	if err := c.pgxConn.ResetSession(ctx); err != nil || !expired {
		return err
	}
	if c.cleared = now; c.Conn().DeallocateAll(ctx) != nil {
		return driver.ErrBadConn
	}
	return nil
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx = sqldb.Watched(ctx)
	if len(args) == 0 { // pgx prepares nothing, and there may be several statements
		return write(c, func() (driver.Result, error) { return c.pgxConn.ExecContext(ctx, query, nil) })
	}
	return write(c, func() (driver.Result, error) { return current(ctx, c, c.pgxConn.ExecContext, query, args) })
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx = sqldb.Watched(ctx)
	run := func() (driver.Rows, error) {
		opened, err := current(ctx, c, c.pgxConn.QueryContext, query, args)
		if err != nil {
			return nil, err
		}
		return &rows{opened.(*stdlib.Rows), ctx, c.connector}, nil
	}
	if sqldb.MayWrite(query) {
		return write(c, run)
	}
	return run()
}

func (c *conn) inTransaction() bool { return c.Conn().PgConn().TxStatus() != 'I' }

// write runs a statement, and says so if it may have committed although it failed.
func write[T any](c *conn, run func() (T, error)) (T, error) {
	commits := !c.inTransaction()
	result, err := run()
	if err != nil && commits && !errors.Is(err, driver.ErrBadConn) && c.unanswered(err) {
		err = fmt.Errorf("postgres: %w: %w", workers.ErrOutcomeUnknown, err)
	}
	return result, err
}

// unanswered reports whether the connection ended before the server said that a statement had failed.
func (c *conn) unanswered(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return c.Conn().IsClosed() && (!ok || failure.SeverityUnlocalized != "ERROR")
}

// current runs a statement against the schema as it is, although it may have been prepared for an earlier one.
func current[T any](ctx context.Context, c *conn, run func(context.Context, string, []driver.NamedValue) (T, error), query string, args []driver.NamedValue) (T, error) {
	if !c.caches {
		return run(ctx, query, args)
	}
	if c.inTransaction() { // a failure would end it, so the statement is prepared afresh
		return run(ctx, query, slices.Concat([]driver.NamedValue{{Value: pgx.QueryExecModeDescribeExec}}, args))
	}
	result, err := run(ctx, query, args)
	if err != nil && ctx.Err() == nil && !c.Conn().IsClosed() && beforeRunning(err) {
		return run(ctx, query, args) // pgx forgets a statement that fails
	}
	return result, err
}

// beforeRunning reports whether a statement failed over its types, while it was planned or given its arguments.
func beforeRunning(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok: // pgx could not encode an argument
		return true
	case strings.HasPrefix(failure.Code, "22"): // the context is one line that names a parameter
		return strings.Contains(failure.Where, "$") && !strings.Contains(failure.Where, "\n")
	default:
		return failure.Where == "" && (failure.Code == "0A000" || failure.Code == "08P01" || strings.HasPrefix(failure.Code, "42"))
	}
}

// PrepareContext checks query and keeps only its text, since pgx never renews a statement that was prepared by hand.
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	checked, err := c.pgxConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return sqldb.TextStmt(checked, c, query)
}
