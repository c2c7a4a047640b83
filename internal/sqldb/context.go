package sqldb

import "context"

// Unwatched hides the end of ctx from database/sql, which would start a goroutine to wait for it.
// It is for a connection already in hand, of an [Engine] with WatchesContext.
func Unwatched(ctx context.Context) context.Context { return &unwatched{ctx} }

// Watched undoes [Unwatched], and returns any other context as it is.
func Watched(ctx context.Context) context.Context {
	if u, ok := ctx.(*unwatched); ok {
		return u.Context
	}
	return ctx
}

type unwatched struct{ context.Context }

func (*unwatched) Done() <-chan struct{} { return nil }

func (*unwatched) Err() error { return nil }
