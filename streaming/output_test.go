package streaming_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestShutdownClosesAnEndlessArrayOnce(t *testing.T) {
	for _, endsItself := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			opened, stopping := make(chan struct{}), make(chan struct{})
			feed := streaming.JSON(streaming.Generate(func(ctx context.Context, put func(int) error) error {
				_ = put(1)
				<-opened
				if _ = put(2); !endsItself {
					<-ctx.Done()
				}
				return nil
			})).Endless()
			l := loop.New(loop.Options{StallThreshold: -1})
			defer l.Close(t.Context())
			s, err := feed.Open(l.Context(), streaming.Client{Lifetime: l.Context(), Stopping: stopping})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			close(opened)
			close(stopping)
			synctest.Wait()
			var got strings.Builder
			if _, err := s.WriteTo(&got); err != nil || got.String() != "[1,2]" {
				t.Errorf("got %q, %v", &got, err)
			}
		})
	}
}
