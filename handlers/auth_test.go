package handlers_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
)

var user = app.NewKey[string]("user")

func whoAmI(c *app.Ctx) error {
	name, _ := user.Get(c)
	return c.Text(200, name)
}

func TestBearerAuth(t *testing.T) {
	auth := handlers.BearerAuth(user, func(c *app.Ctx, token string) (string, error) {
		if c.App().Loop().Held() {
			if err := loop.Sleep(c, time.Millisecond); err != nil {
				return "", err
			}
		}
		return "ada", map[string]error{
			"bad": fmt.Errorf("private: %w", handlers.ErrUnauthorized), "busy": app.ErrOverloaded, "broken": errors.New("disk"),
		}[token]
	})
	eitherSide(t, auth, func(t *testing.T, a *app.App) {
		a.Get("/", whoAmI)
		client := apptest.Start(t, a)
		with := func(value string) *apptest.Response { return client.WithHeader("Authorization", value).Get("/") }
		for _, good := range []string{"Bearer ok", "bearer   ok "} {
			if res := with(good); res.Body != "ada" {
				t.Errorf("%q: %v", good, res)
			}
		}
		for _, none := range []string{"", "Bearer", "ok", "Basic ok"} {
			want(t, with(none), 401, "WWW-Authenticate", "Bearer")
		}
		want(t, with("Bearer bad"), 401, "WWW-Authenticate", `Bearer error="invalid_token"`)
		want(t, with("Bearer busy"), 503, "WWW-Authenticate", "")
		want(t, with("Bearer broken"), 500, "WWW-Authenticate", "")
	})
}

func TestBasicAuth(t *testing.T) {
	auth := handlers.BasicAuth(`the "back" room`, user, func(_ *app.Ctx, name, password string) (string, error) {
		if !handlers.SameSecret(password, "pä:ss") {
			return "", handlers.ErrUnauthorized
		}
		return name, nil
	})
	eitherSide(t, auth, func(t *testing.T, a *app.App) {
		a.Get("/", whoAmI)
		client := apptest.Start(t, a)
		basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
		if res := client.WithHeader("Authorization", basic("zoë:pä:ss")).Get("/"); res.Body != "zoë" {
			t.Error(res)
		}
		for _, bad := range []string{"", "Basic !", basic("zoë"), basic("zoë:pä"), basic("zoë:pä:ss") + "!"} {
			want(t, client.WithHeader("Authorization", bad).Get("/"), 401, "WWW-Authenticate", `Basic realm="the \"back\" room", charset="UTF-8"`)
		}
	})
}

func TestAnEmptySecretMatchesNothing(t *testing.T) {
	if handlers.SameSecret("", "") {
		t.Error("it matched")
	}
}
