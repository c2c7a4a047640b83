// Command fiber serves the compared routes on ADDR with Fiber.
package main

import (
	"log"
	"os"

	"github.com/gofiber/fiber/v3"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

func main() {
	app := fiber.New()
	app.Get("/ping", func(c fiber.Ctx) error { return c.SendString("pong") })
	app.Get("/json", func(c fiber.Ctx) error { return c.JSON(work.Greet()) })
	app.Get("/blocking/crypto", hash)
	app.Get("/nonblocking/crypto", hash)
	log.Fatal(app.Listen(os.Getenv("ADDR")))
}

func hash(c fiber.Ctx) error {
	key, err := work.Hash()
	if err != nil {
		return err
	}
	return c.JSON(key)
}
