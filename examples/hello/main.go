// Hello is a small oneloop server: state with no lock, and heavy work on a worker.
package main

import (
	"context"
	"log"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/workers"
)

func main() {
	config, err := app.ConfigFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	if err := newApp(config).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type signup struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

func newApp(config app.Config) *app.App {
	a := app.New(config)
	a.UseOffLoop(handlers.RequestID(), handlers.AccessLog())
	handlers.Health(a)

	visits := 0 // no lock: only loop code touches it
	a.Get("/hello/{name}", func(c *app.Ctx) error {
		visits++
		return c.JSON(200, map[string]any{"hello": c.Param("name"), "visits": visits})
	})

	hashes := map[string]string{}
	a.Post("/signup", func(c *app.Ctx) error {
		in, err := app.Bind[signup](c)
		if err != nil {
			return err
		}
		if in.Name == "" || in.Password == "" {
			return app.Errorf(422, "name and password are both required")
		}
		hash, err := workers.HashPassword(c, in.Password).Await(c) // other requests run meanwhile
		if err != nil {
			return err
		}
		// Check after the await, not before: one of those requests may have taken the name.
		if _, taken := hashes[in.Name]; taken {
			return app.Errorf(409, "the name %q is taken", in.Name)
		}
		hashes[in.Name] = hash
		return c.JSON(201, map[string]string{"name": in.Name})
	})
	return a
}
