package main

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/demo/server"
)

type serveCommand struct {
	AccessLog     bool `help:"Log a line for each request."`
	ExitWithStdin bool `hidden:"" help:"Exit when standard input closes. This ties the server's life to the demo's."`
}

// orphanGrace is how long a server whose parent has gone gets to shut down by itself.
const orphanGrace = 2 * time.Second

func (s *serveCommand) Run() error {
	config, err := app.ConfigFromEnv()
	if err != nil {
		return usageError{err}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if s.ExitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			cancel()
			time.Sleep(orphanGrace)
			os.Exit(exitFailure)
		}()
	}
	return server.New(server.Options{Config: config, AccessLog: s.AccessLog}).Run(ctx)
}
