package app

import (
	"context"
	"time"
)

// Background work is what a request started and never awaited. It runs on after the request has
// ended, and until it is done the request counts toward Config.MaxBackground.

// endScope ends the request's context, and counts its background work if it has any.
func (c *conn) endScope(r *request) {
	if c.lostItsStream(r) {
		r.scope.Cancel(ErrClientGone)
	}
	work := r.scope.End(nil)
	if work == nil {
		r.freeDecoded()
		return
	}
	route, a := r.route, r.route.group.app
	body := c.admission.buffered // the work can still reach the body
	c.admission.buffered = 0
	a.background.Add(1)
	route.background.Add(1)
	context.AfterFunc(work, func() {
		a.buffered.give(body)
		r.freeDecoded()
		route.background.Add(-1)
		if a.background.Add(-1) == 0 {
			if done := a.backgroundDone.Load(); done != nil {
				(*done)()
			}
		}
	})
}

// drainBackground waits until there is no background work, or nothing is left that could move it on.
func (a *App) drainBackground(ctx context.Context) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	if a.backgroundDone.Store(&done); a.background.Load() > 0 {
		_ = a.loop.Drain(ctx) // what is still running gets another chance after the hooks
	}
}

// lostItsStream reports whether a stream failed because its client went away.
func (c *conn) lostItsStream(r *request) bool {
	err := c.result.Err
	return err != nil && c.res.stream != nil && r.route.disconnect != runOn &&
		(c.exchange.WriteErr() != nil || r.abandoned(err))
}

// hasTooMuchBackground reports whether a request must be refused. Work that has been started cannot be
// dropped, so the limit stops the routes that would add to it.
func (r *route) hasTooMuchBackground() bool {
	a := r.group.app
	if r.background.Load() == 0 || a.background.Load() < int64(a.config.MaxBackground) {
		return false
	}
	const quiet = 10 // seconds
	if now, last := time.Now().Unix(), r.warned.Load(); now-last >= quiet && r.warned.CompareAndSwap(last, now) {
		a.log.Warn().Str("route", r.name).Int64("background", r.background.Load()).Str("setting", variableName("MaxBackground")).
			Msg("refusing requests: too many earlier ones still have jobs, tasks or timers running")
	}
	return true
}
