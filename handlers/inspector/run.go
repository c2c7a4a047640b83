package inspector

import (
	"context"

	"github.com/oneloop-go/oneloop/loop"
)

// Run is [loop.Run].
func Run(ctx context.Context, main func(*loop.Task) error) error { return loop.Run(ctx, main) }
