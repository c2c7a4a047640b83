// Command oneloop serves the measured routes that "oneloop serve" lacks, on ONELOOP_ADDR.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
	"github.com/oneloop-go/oneloop/workers"
)

// Rounds of PBKDF2 that take about 1 ms and 10 ms.
const loopRounds, poolRounds = 5_000, 50_000

func main() {
	shed := flag.Bool("shed", false, "use handlers.Shed")
	flag.Parse()
	config, err := app.ConfigFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	a := app.New(config)
	if *shed {
		a.UseOffLoop(handlers.Shed(handlers.ShedOptions{}))
	}
	a.Get("/ping", func(c *app.Ctx) error { return c.Text(http.StatusOK, "pong") })
	a.Get("/work/loop", onLoop)
	a.Get("/work/pool", onPool)
	api.Post(api.New(a, api.Info{}), "/orders", order, api.Status(http.StatusCreated))
	if err := a.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func order(_ *app.Ctx, in work.Order) (work.Receipt, error) { return in.Receipt(), nil }

func onLoop(c *app.Ctx) error {
	key, err := work.Derive(loopRounds)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, key)
}

func onPool(c *app.Ctx) error {
	key, err := workers.CPU(c, func(context.Context) (work.Key, error) { return work.Derive(poolRounds) }).Await(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, key)
}
