package metrics_test

import (
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers/metrics"
)

func BenchmarkRequest(b *testing.B) {
	for _, name := range []string{"plain", "measured"} {
		b.Run(name, func(b *testing.B) {
			a := app.New(app.Config{LogLevel: "off"})
			if name == "measured" {
				metrics.New(a)
			}
			a.Get("/", func(c *app.Ctx) error { return c.Text(200, "pong") })
			conn, err := apptest.Start(b, a).Dial(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			request, response := []byte("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), make([]byte, 1024)
			b.ReportAllocs()
			for b.Loop() {
				if _, err = conn.Write(request); err == nil {
					_, err = conn.Read(response)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
