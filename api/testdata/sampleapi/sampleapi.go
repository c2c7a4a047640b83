// Package sampleapi is an API with every kind of route, for the tests of package api, here and in e2e.
package sampleapi

import (
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/streaming"
)

// A Link is what the API stores.
type Link struct {
	Code    string     `json:"code" csv:"Short code" validate:"required,alphanum"`
	URL     string     `json:"url" validate:"required,http_url"`
	Kind    string     `json:"kind,omitempty" default:"public" validate:"oneof=public private"`
	Expires *time.Time `json:"expires"`
}

type page[T any] struct {
	Items []T `json:"items"`
	Next  *T  `json:"next"`
}

// Error has the name of a type in package url.
type Error struct{ Cause url.Error }

type money struct{ cents int }

func (m money) MarshalJSON() ([]byte, error) { return fmt.Append(nil, m.cents), nil }
func (money) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Description: "In cents."}
}

type forest []forest

type byCode struct {
	Code string `path:"code"`
}

type paging struct {
	Limit int `query:"limit" default:"20" validate:"min=1,max=100" doc:"How many."`
}

type search struct {
	paging
	ID     uint8         `path:"id"`
	Tags   []string      `query:"tag" validate:"max=2,dive,min=2"`
	Sizes  []int         `query:"size" default:"1, 2"`
	Since  *time.Time    `query:"since"`
	Wait   time.Duration `query:"wait" validate:"max=1m"`
	Score  *float64      `query:"score"`
	Exact  bool          `query:"exact"`
	From   netip.Addr    `header:"X-From"`
	Scopes []string      `header:"X-Scopes"`
}

type line struct {
	SKU   string `json:"sku" validate:"required" pattern:"^[A-Z]{2,3}$|^none$"`
	Count int    `json:"count" default:"1" validate:"gte=0"`
}

type order struct {
	Email string          `json:"email" validate:"required,email"`
	Gift  bool            `json:"gift" default:"true"`
	Lines []line          `json:"lines" validate:"min=1"` // with no dive
	Notes map[string]line `json:"notes,omitempty" validate:"dive,keys,alpha,endkeys"`
	Ref   int64           `json:"ref,string,omitempty"`
}

type placeOrder struct {
	Shop int  `path:"shop"`
	Dry  bool `query:"dry"`
	Body order
}

type tree struct {
	Name string  `json:"name" validate:"required"`
	Kids []*tree `json:"kids"`
}

type upload struct {
	Title  string     `form:"title" validate:"required"`
	Public bool       `form:"public"`
	Photo  *app.File  `form:"photo"`
	Extras []app.File `form:"extra" validate:"max=1"`
}

var (
	userKey   = app.NewKey[string]("user")
	someLinks = []Link{{Code: "a", URL: "https://example.com/a"}, {Code: "b", URL: "https://example.com/b", Kind: "private"}}
)

func checkToken(_ *app.Ctx, token string) (user string, err error) {
	if token == "secret" {
		return "ada", nil
	}
	return "", handlers.ErrUnauthorized
}

func giving[In, Out any](out Out) api.Handler[In, Out] {
	return func(*app.Ctx, In) (Out, error) { return out, nil }
}

func ignore[T any](*app.Ctx, T) (api.None, error) { return api.None{}, nil }

// Start serves the API in memory. Its bearer token and its password are "secret".
// GET /liar answers with something other than what it documents.
func Start(t *testing.T) *apptest.Client {
	a := app.New(app.Config{LogOutput: io.Discard})
	r := api.New(a, api.Info{Title: "Test", Version: "1"})
	hub := streaming.NewHub(streaming.HubOptions{})
	private := api.Bearer(r.Group("/links/"), userKey, checkToken).With(api.Tags("Links"))
	api.Post(private, "", func(c *app.Ctx, in Link) (Link, error) {
		return in, hub.PublishJSON(c, "all", "created", in)
	}, api.Status(201), api.Errors(409), api.ID("createLink"))
	api.Get(private, "", giving[paging](page[Link]{Items: someLinks}))
	api.Delete(private, "/{code}", ignore[byCode], api.Deprecated())
	api.Export(r, "/export", giving[api.None](streaming.Seq(slices.Values(someLinks))), api.Download("links"))
	api.Import(r, "/import", 1<<20, func(c *app.Ctx, _ api.None, rows streaming.Source[Link]) (all []Link, _ error) {
		for batch, err := range rows.Batches(c) {
			if err != nil {
				return nil, err
			}
			all = append(all, batch...)
		}
		return all, nil
	})
	api.Events(r, "/feed", giving[api.None](hub.Subscribe("all")), api.Event[Link]("created"))
	api.Get(r, "/go/{code}", giving[byCode](api.Redirect("https://example.com/")))
	api.Post(r, "/upload", ignore[upload])
	api.Post(r, "/search/{id}", ignore[search])
	api.Put(r, "/orders/{shop}", ignore[placeOrder])
	api.Patch(r, "/tree", func(_ *app.Ctx, in tree) (tree, error) { return in, nil })
	api.Get(r, "/odd", giving[api.None](struct {
		Error  *Error `json:",omitempty"`
		Price  money
		Forest forest
		Any    any
		Bytes  []byte
		ByID   map[int]*string
	}{Forest: forest{{}}, ByID: map[int]*string{1: nil}}))
	api.Get(r, "/hidden", ignore[api.None], api.Hidden())
	api.Get(r, "/header", ignore[struct {
		Token string `header:"Authorization"`
	}])
	admin := api.Basic(r, "admin", userKey, func(c *app.Ctx, _, password string) (string, error) { return checkToken(c, password) })
	admin.Handle("GET", "/files/{path...}", func(c *app.Ctx) error { return c.Text(200, "hello") }, api.Produces(200, "text/plain"))
	r.Handle("GET", "/liar", func(c *app.Ctx) error { return c.JSON(200, map[string]int{"code": 1}) }, api.Returns[Link](200))
	return apptest.Start(t, a)
}
