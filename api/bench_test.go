package api_test

import (
	"bufio"
	"bytes"
	"fmt"
	"testing"

	"github.com/go-playground/validator/v10"
	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

type signup struct {
	Name  string `json:"name" validate:"required,min=2,max=50"`
	Email string `json:"email" validate:"required,email"`
	Age   int    `json:"age" validate:"gte=0,lte=150"`
}

// BenchmarkPost compares typed routes with the same work done by hand, over one connection in memory.
func BenchmarkPost(b *testing.B) {
	a, r := newAPI()
	api.Post(r, "/typed", echo[signup])
	api.Post(r, "/mixed/{id}", func(_ *app.Ctx, in struct {
		ID   int `path:"id"`
		Body signup
	}) (signup, error) {
		return in.Body, nil
	})
	rules := validator.New()
	a.Post("/plain", func(c *app.Ctx) error {
		in, err := app.Bind[signup](c)
		if err == nil {
			err = rules.Struct(&in)
		}
		if err != nil {
			return err
		}
		return c.JSON(200, in)
	})
	client := apptest.Start(b, a)
	const good, bad = `{"name":"Ada Lovelace","email":"ada@example.com","age":36}`, `{"name":"A","email":"ada","age":"old"}`
	for _, tt := range []struct {
		name, path, body string
		status           int
	}{{"typed", "/typed", good, 200}, {"with a parameter", "/mixed/1", good, 200}, {"by hand", "/plain", good, 200}, {"refused", "/typed", bad, 422}} {
		b.Run(tt.name, func(b *testing.B) {
			conn, err := client.Dial(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", tt.path, len(tt.body), tt.body)
			answers := bufio.NewReader(conn)
			var res fasthttp.Response
			b.ReportAllocs()
			for b.Loop() {
				if _, err = conn.Write(request); err == nil {
					err = res.Read(answers)
				}
				if err != nil || res.StatusCode() != tt.status || tt.status == 200 && !bytes.Equal(res.Body(), []byte(good)) {
					b.Fatal(err, res.String())
				}
			}
		})
	}
}
