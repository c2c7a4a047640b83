package sqlite

import (
	"context"
	"time"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/oneloop-go/oneloop/internal/sqldb"
	"github.com/oneloop-go/oneloop/workers"
)

// SQLite calls back while it computes and while it waits for a lock. That is where a statement takes
// turns at the CPU budget, and notices its cancellation. The driver is never given a context that can
// end, since it would start a goroutine and replace these callbacks.

const (
	// paceSteps is how many steps of SQLite's virtual machine lie between calls of Pace: about 0.1 ms.
	paceSteps = 2048
	// scriptSteps is between callbacks if a string has several statements. Each counts its steps from
	// zero, so many short ones would never reach paceSteps.
	scriptSteps = 8
)

// A run is one execution of a statement, until its rows are closed.
type run struct {
	ctx       context.Context
	script    bool
	steps     int
	committed bool
}

func newRun(ctx context.Context) run { return run{ctx: sqldb.Watched(ctx)} }

func (r *run) interval() int {
	if r.script {
		return scriptSteps
	}
	return paceSteps
}

// enter makes the callbacks serve r, until leave.
func (c *conn) enter(r *run) {
	c.running = r
	sqlite3.Xsqlite3_progress_handler(c.tls, c.handle, int32(r.interval()), callback(onProgress), c.id)
	// "pragma busy_timeout" puts SQLite's own handler back, and must go on reading what it set.
	if state := c.state(); state.FbusyHandler.FxBusyHandler != callback(onBusy) {
		timeout := state.FbusyTimeout
		sqlite3.Xsqlite3_busy_handler(c.tls, c.handle, callback(onBusy), c.id)
		state.FbusyTimeout = timeout
	}
}

func (c *conn) leave() { c.running = nil }

// end gives back the share of a long statement, since its job may wait for something next.
func (r *run) end() {
	if r.steps > paceSteps {
		workers.Rest(r.ctx)
	}
}

// failure prefers the context's error to SQLite's word for being interrupted.
func (r *run) failure(err error) error {
	if err != nil && r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	return err
}

// onProgress interrupts the statement by returning 1.
func onProgress(_ *libc.TLS, id uintptr) int32 {
	r := connByID(id).runningNow()
	if r == nil || r.committed && !r.script { // SQLite also calls after the last step, too late to undo anything
		return 0
	}
	if r.steps += r.interval(); r.steps%paceSteps == 0 && workers.Pace(r.ctx) != nil {
		return 1
	}
	return 0
}

// onBusy waits a little, and has SQLite try for the lock again by returning 1.
func onBusy(_ *libc.TLS, id uintptr, attempts int32) int32 {
	c, ctx := connByID(id), context.Background()
	if c == nil {
		return 0
	}
	if c.running != nil {
		ctx = c.running.ctx
	}
	if attempts == 0 {
		c.busySince = time.Now()
	}
	left := time.Duration(c.state().FbusyTimeout)*time.Millisecond - time.Since(c.busySince)
	if left <= 0 {
		return 0
	}
	workers.Rest(ctx)
	select {
	case <-time.After(min(time.Millisecond<<min(attempts, 5), left)):
		return 1
	case <-ctx.Done():
		return 0
	}
}

// runningNow accepts a nil c, which is one that is closing.
func (c *conn) runningNow() *run {
	if c == nil {
		return nil
	}
	return c.running
}
