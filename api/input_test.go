package api_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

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

func TestParameters(t *testing.T) {
	client := echoing[search](t, "/{id}")
	want(t, client.Post("/7?limit=&score=", nil), 200,
		`{"Limit":20,"ID":7,"Tags":[],"Sizes":[1,2],"Since":null,"Wait":0,"Score":null,"Exact":false,"From":"","Scopes":[]}`)
	want(t, client.WithHeader("x-from", "192.0.2.1").WithHeader("X-Scopes", "a, b").
		Post("/255?limit=010&tag=a,b&tag=cd&size=3&since=2024-05-17T09:30:00%2B02:00&wait=1s&score=0&exact=TRUE", nil), 200,
		`{"Limit":10,"ID":255,"Tags":["a,b","cd"],"Sizes":[3],"Since":"2024-05-17T09:30:00+02:00","Wait":1000000000,`+
			`"Score":0,"Exact":true,"From":"192.0.2.1","Scopes":["a","b"]}`)
	wantFaults(t, client.WithHeader("X-From", "here").
		Post("/256?limit=0&tag=%ff&tag=b&size=1&size=x&since=2024-05-17T09:30:00+02:00&wait=2m&score=NaN&exact=1&exact=0", nil),
		"path id: must be an integer from 0 to 255",
		"query tag[0]: must be UTF-8 text",
		"query size[1]: must be an integer",
		"query since: must be an RFC 3339 time such as 2024-05-17T09:30:00Z; in a URL, write + as %2B",
		"query score: must be a number",
		"query exact: must be given only once",
		"header X-From: is not an accepted value",
		"query limit: must be at least 1",
		"query wait: must be at most 1m",
		"query tag[1]: must have at least 2 characters")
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

func TestBody(t *testing.T) {
	client := echoing[placeOrder](t, "/{shop}")
	t.Run("defaults fill only what is absent, and the body sets no parameter", func(t *testing.T) {
		want(t, client.Post("/1", `{"Shop":9,"dry":true,"EMAIL":"a@b.co","ref":"5","lines":[{"sku":"AB"},{"sku":"none","count":0}],"notes":{"a":{"sku":"CD"}}}`), 200,
			`{"Shop":1,"Dry":false,"Body":{"email":"a@b.co","gift":true,"lines":[{"sku":"AB","count":1},{"sku":"none","count":0}],`+
				`"notes":{"a":{"sku":"CD","count":1}},"ref":"5"}}`)
	})
	t.Run("every fault is listed once", func(t *testing.T) {
		wantFaults(t, client.Post("/x?dry=maybe", `{"email":5,"gift":"no","ref":5,"lines":[{"sku":"a","count":1.5},7,{"count":-1}],"notes":{"a.1":{"sku":"AB"}}}`),
			"path shop: must be an integer",
			"query dry: must be true or false",
			"body email: must be a string, not a number",
			"body gift: must be a boolean, not a string",
			"body ref: must be an integer inside a string",
			"body lines[0].count: must be an integer",
			"body lines[1]: must be an object, not a number",
			"body lines[0].sku: must match the regular expression ^[A-Z]{2,3}$|^none$",
			"body lines[2].sku: is required",
			"body lines[2].count: must be at least 0",
			"body notes.a.1: has a name that must be only letters from A to Z")
		wantFaults(t, client.Post("/1", `[]`), "body : must be an object, not an array")
		wantFaults(t, client.Post("/1", "\ufeff"+`{"email":"a@b.co","Email":"c@d.co"}`),
			"body email: must be given only once", "body lines: must have at least 1 item")
	})
	t.Run("the list is bounded", func(t *testing.T) {
		for _, item := range []string{"{}", "1"} {
			res := client.Post("/1", `{"email":"a@b.co","lines":[`+strings.Repeat(item+",", 20_000)+item+`]}`)
			if p := apptest.JSON[app.Problem](res); len(p.Fields) != 100 || !strings.HasSuffix(p.Detail, "others that are not listed") {
				t.Errorf("%d faults: %s", len(p.Fields), p.Detail)
			}
		}
		res := client.Post("/1", `{"email":"a@b.co","lines":[{"sku":"AB"}],"notes":{"`+strings.Repeat("é", 5000)+`":{}}}`)
		if res.Status != 422 || len(res.Body) > 2000 {
			t.Errorf("a long key gave %d bytes: %v", len(res.Body), res)
		}
	})
}

func TestMalformedBodiesFailAsInBind(t *testing.T) {
	a, r := newAPI()
	api.Post(r, "/typed", ignore[order])
	a.Post("/plain", func(c *app.Ctx) error {
		_, err := app.Bind[order](c)
		return err
	})
	client := apptest.Start(t, a)
	for _, tt := range []struct {
		media, body string
		status      int
	}{
		{"application/json", `{"email":5,`, 400},
		{"application/json", ``, 400},
		{"application/json", `{"a":1,"a":2}`, 400},
		{"application/json", strings.Repeat("[", 9000), 400},
		{"application/json; charset=klingon", `{}`, 415},
		{"text/xml", `{}`, 415},
	} {
		c := client.WithHeader("Content-Type", tt.media)
		got, plain := apptest.JSON[app.Problem](c.Post("/typed", tt.body)), apptest.JSON[app.Problem](c.Post("/plain", tt.body))
		if got.Status != tt.status || got.Detail != plain.Detail {
			t.Errorf("%s %.20q: got %+v, and Bind gave %+v", tt.media, tt.body, got, plain)
		}
	}
}

func TestKindsOfBody(t *testing.T) {
	type comment struct {
		Body string `json:"body" validate:"required"`
		Size int    `json:"size" default:"3"`
	}
	t.Run("a Body with a json tag is a member", func(t *testing.T) {
		client := echoing[comment](t, "/")
		want(t, client.Post("/", `{"body":"hi"}`), 200, `{"body":"hi","size":3}`)
		want(t, client.Post("/", `{"body":"hi","size":0}`), 200, `{"body":"hi","size":0}`)
		wantFaults(t, client.Post("/", `null`), "body body: is required")
	})
	t.Run("a list", func(t *testing.T) {
		wantFaults(t, echoing[[]comment](t, "/").Post("/", `[{"body":"a"},{}]`), "body [1].body: is required")
	})
	t.Run("a pointer is optional", func(t *testing.T) {
		client := echoing[struct{ Body *comment }](t, "/")
		want(t, client.Post("/", nil), 200, `{"Body":null}`)
		wantFaults(t, client.Post("/", `{}`), "body body: is required")
	})
	t.Run("an input that is a pointer is never nil", func(t *testing.T) {
		client := echoing[*comment](t, "/")
		want(t, client.Post("/", `{"body":"hi"}`), 200, `{"body":"hi","size":3}`)
		wantFaults(t, client.Post("/", `null`), "body : must not be null")
	})
	t.Run("a null leaves a default, except in a pointer", func(t *testing.T) {
		type sharing struct {
			Private bool `json:"private" default:"true"`
		}
		type album struct {
			Sharing sharing `json:"sharing"`
			Days    *int    `json:"days" default:"7"`
		}
		client := echoing[album](t, "/")
		want(t, client.Post("/", `null`), 200, `{"sharing":{"private":true},"days":7}`)
		want(t, client.Post("/", `{"sharing":null}`), 200, `{"sharing":{"private":true},"days":7}`)
		want(t, client.Post("/", `{"sharing":{"private":null},"days":null}`), 200, `{"sharing":{"private":true},"days":null}`)
	})
	t.Run("recursive", func(t *testing.T) {
		wantFaults(t, echoing[tree](t, "/").Post("/", `{"name":"a","kids":[{"name":"b","kids":[null,{}]}]}`),
			"body kids[0].kids[1].name: is required")
	})
	t.Run("rules between fields", func(t *testing.T) {
		type change struct {
			Password string  `json:"password"`
			Again    string  `json:"password_again" validate:"eqfield=Password"`
			Old      *string `json:"old" validate:"required_with=Password"`
		}
		wantFaults(t, echoing[change](t, "/").Post("/", `{"password":"a"}`),
			"body password_again: must be the same as password", "body old: is required with password")
	})
}

func TestALongKeyIsNotCopiedForEachValueUnderIt(t *testing.T) {
	client := echoing[struct {
		N      int
		Groups map[string][]tree
	}](t, "/")
	const keySize, values = 100_000, 2000
	body := `{"N":"x","Groups":{"` + strings.Repeat("k", keySize) + `":[` + strings.Repeat(`{"name":"a"},`, values) + `{"name":"a"}]}}`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantFaults(t, client.Post("/", body), "body N: must be an integer, not a string")
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; n > keySize*values/4 {
		t.Errorf("a body of %d bytes took %d to check", len(body), n)
	}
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

func TestForms(t *testing.T) {
	a, r := newAPI()
	api.Post(r, "/", func(_ *app.Ctx, in upload) (string, error) {
		if in.Photo != nil {
			return fmt.Sprintf("%s %s %s %d", in.Title, in.Photo.Name, in.Photo.Data, len(in.Extras)), nil
		}
		return fmt.Sprint(in.Title, " ", in.Public), nil
	})
	client := apptest.Start(t, a)
	encoded := client.WithHeader("Content-Type", "application/x-www-form-urlencoded")
	want(t, encoded.Post("/?title=no", "title=caf%C3%A9&public=on"), 200, `"café true"`)
	wantFaults(t, encoded.Post("/", "photo=cat.png"), "form photo: must be a file, in a multipart form", "form title: is required")
	if res := client.Post("/", `{"title":"a"}`); res.Status != 415 {
		t.Error(res)
	}
	files := func(names ...string) *apptest.Response {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("title", "Cat")
		for _, name := range names {
			part, _ := form.CreateFormFile(name, "cat.png")
			_, _ = part.Write([]byte("meow"))
		}
		form.Close()
		return client.WithHeader("Content-Type", form.FormDataContentType()).Post("/", &body)
	}
	want(t, files("photo", "extra"), 200, `"Cat cat.png meow 1"`)
	wantFaults(t, files("public", "extra", "extra"), "form public: must be text, not a file", "form extra: must have at most 1 item")
}
