// Package store is what package crossing imports. Whether its functions are at fault depends on that.
package store

import (
	"context"
	"os"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func Load() { read() }

func read() { os.ReadFile("x") }

type Table[T any] struct{ rows []T }

func (t *Table[T]) Add(row T) { t.rows = append(t.rows, row) }
func (t *Table[T]) Len() int  { return len(t.rows) }
func (t *Table[T]) Save()     { read() }

func Twice(f func()) { f(); f() }

func InJob(c loop.Context, f func()) {
	workers.DoIO(c, func(context.Context) error { f(); return nil }).Err(c)
}

func Handler(*app.Ctx) error { read(); return nil }

func NeverRegistered(*app.Ctx) error {
	read() // want `NeverRegistered → read`
	return nil
}

func Allowed(*app.Ctx) error {
	read() //oneloop:allow the file is in memory
	return nil
}

func Slow(d time.Duration) app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error { time.Sleep(d); return next(c) }
	}
}

type Finder interface{ Find() }

type Service struct{ Finder Finder }

func (s *Service) Handle(*app.Ctx) error { s.Finder.Find(); return nil }

type Saver interface{ Save() }

func Routes(a *app.App, saver Saver) {
	a.Post("/", func(*app.Ctx) error { saver.Save(); return nil })
}

func Task(*loop.Task) {
	read() // want `Task → read`
}
