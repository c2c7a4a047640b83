// Package crossing reaches its faults through another package.
package crossing

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/vet/testdata/store"
	"github.com/oneloop-go/oneloop/loop"
)

var total int

type disk struct{}

func (disk) Find() { store.Load() }

func Wires(a *app.App) {
	service := &store.Service{Finder: disk{}}
	a.Get("/", service.Handle) // want `store.Service.Handle → store.Finder.Find → disk.Find → store.Load`
	a.Get("/", service.Handle, app.OffLoop())
	store.Routes(a, new(store.Table[int])) // want `func at store.go:\d+ → store.Saver.Save → store.Table.Save → read`
}

func Routes(a *app.App) {
	table := new(store.Table[int])
	store.Load()
	a.Get("/", store.Handler) // want `os.ReadFile blocks the loop: store.Handler → read → os.ReadFile \(store.go:\d+\)`
	a.Get("/", store.Handler, app.OffLoop())
	a.Get("/", store.Allowed)
	a.Use(store.Slow(1)) // want `time.Sleep blocks`
	a.UseOffLoop(store.Slow(1))
	a.Get("/", func(c *app.Ctx) error {
		store.Load()            // want `store.Load → read → os.ReadFile \(store.go:\d+\)`
		table.Save()            // want `store.Table.Save → read`
		store.Twice(store.Load) // want `store.Load → read`
		table.Add(1)
		loop.After(c, 1, store.Task)
		n := total
		store.InJob(c, func() {
			store.Load()
			table.Len()         // want `t.rows is read off the loop.*store.go`
			store.InJob(c, nil) // want `is loop only.*store.InJob → loop.Promise.Err`
		})
		total = n + 1 // want `store.InJob → loop.Promise.Err`
		return nil
	})
}
