package api_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	googleschema "github.com/google/jsonschema-go/jsonschema"
	"github.com/pb33f/jsonschema/v6"
	"github.com/pb33f/libopenapi"
	validator "github.com/pb33f/libopenapi-validator"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/streaming"
)

type link struct {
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
func (money) JSONSchema() *googleschema.Schema {
	return &googleschema.Schema{Type: "integer", Description: "In cents."}
}

type forest []forest

type byCode struct {
	Code string `path:"code"`
}

var (
	userKey   = app.NewKey[string]("user")
	someLinks = []link{{Code: "a", URL: "https://example.com/a"}, {Code: "b", URL: "https://example.com/b", Kind: "private"}}
)

func checkToken(_ *app.Ctx, token string) (string, error) {
	if token != "secret" {
		return "", handlers.ErrUnauthorized
	}
	return "ada", nil
}

func giving[In, Out any](out Out) api.Handler[In, Out] {
	return func(*app.Ctx, In) (Out, error) { return out, nil }
}

func linksAPI(t *testing.T) *apptest.Client {
	a, r := newAPI()
	hub := streaming.NewHub(streaming.HubOptions{})
	private := api.Bearer(r.Group("/links/"), userKey, checkToken).With(api.Tags("Links"))
	api.Post(private, "", func(c *app.Ctx, in link) (link, error) {
		return in, hub.PublishJSON(c, "all", "created", in)
	}, api.Status(201), api.Errors(409), api.ID("createLink"))
	api.Get(private, "", giving[paging](page[link]{Items: someLinks}))
	api.Delete(private, "/{code}", ignore[byCode], api.Deprecated())
	api.Export(r, "/export", giving[api.None](streaming.Seq(slices.Values(someLinks))), api.Download("links"))
	api.Import(r, "/import", 1<<20, func(c *app.Ctx, _ api.None, rows streaming.Source[link]) (all []link, _ error) {
		for batch, err := range rows.Batches(c) {
			if err != nil {
				return nil, err
			}
			all = append(all, batch...)
		}
		return all, nil
	})
	api.Events(r, "/feed", giving[api.None](hub.Subscribe("all")), api.Event[link]("created"))
	api.Get(r, "/go/{code}", giving[byCode](api.Redirect("https://example.com/")))
	api.Post(r, "/upload", ignore[upload])
	api.Post(r, "/search/{id}", ignore[search])
	api.Put(r, "/orders/{shop}", ignore[placeOrder])
	api.Patch(r, "/tree", echo[tree])
	api.Get(r, "/odd", giving[api.None](struct {
		Error  *Error `json:",omitempty"`
		Price  money
		Forest forest
		Any    any
		Bytes  []byte
		ByID   map[int]*string
	}{Forest: forest{{}}, ByID: map[int]*string{1: nil}}))
	api.Get(r, "/hidden", ignore[api.None], api.Hidden())
	admin := api.Basic(r, "admin", userKey, func(c *app.Ctx, _, password string) (string, error) { return checkToken(c, password) })
	admin.Handle("GET", "/files/{path...}", func(c *app.Ctx) error { return c.Text(200, "hello") }, api.Produces(200, "text/plain"))
	r.Handle("GET", "/liar", func(c *app.Ctx) error { return c.JSON(200, map[string]int{"code": 1}) }, api.Returns[link](200))
	return apptest.Start(t, a)
}

func validatorOf(t *testing.T, text string) validator.Validator {
	t.Helper()
	doc, err := libopenapi.NewDocument([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	v, errs := validator.NewValidator(doc)
	if errs != nil {
		t.Fatal(errs)
	}
	return v
}

// schemaAt compiles the schema that a path of member names leads to in a document.
func schemaAt(t *testing.T, document string, path ...string) func(value string) error {
	t.Helper()
	return compileAt(t, compilerOf(t, document), path...)
}

func compilerOf(t *testing.T, document string) *jsonschema.Compiler {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.AssertContent()
	if err != nil || compiler.AddResource("urn:api", doc) != nil {
		t.Fatal("unusable document", err)
	}
	return compiler
}

func compileAt(t *testing.T, compiler *jsonschema.Compiler, path ...string) func(value string) error {
	t.Helper()
	location := "urn:api#"
	for _, name := range path {
		location += "/" + strings.ReplaceAll(name, "/", "~1")
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		t.Fatal(err)
	}
	return func(value string) error {
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(value))
		if err != nil {
			return err
		}
		return compiled.Validate(v)
	}
}

func TestDocumentIsValid(t *testing.T) {
	text := linksAPI(t).Get("/openapi.json").Body
	if ok, faults := validatorOf(t, text).ValidateDocument(); !ok {
		t.Error(faults)
	}
	if ok, _ := validatorOf(t, strings.Replace(text, `"in": "query"`, `"in": "elsewhere"`, 1)).ValidateDocument(); ok {
		t.Error("the validator accepts a broken document")
	}
}

func TestResponsesMatchTheDocument(t *testing.T) {
	anonymous := linksAPI(t)
	client := anonymous.WithHeader("Authorization", "Bearer secret")
	text := client.Get("/openapi.json").Body
	v := validatorOf(t, text)
	for _, tt := range []struct {
		client             *apptest.Client
		method, path, body string
		status             int
	}{
		{client, "POST", "/links", `{"code":"a","url":"http://example.com"}`, 201},
		{anonymous, "POST", "/links", `{}`, 401},
		{client, "POST", "/links", `{"code":1}`, 422},
		{client, "POST", "/links", `{`, 400},
		{client, "GET", "/links", "", 200},
		{client, "GET", "/links?limit=0", "", 422},
		{client, "DELETE", "/links/a", "", 204},
		{client, "GET", "/go/a", "", 302},
		{client, "PATCH", "/tree", `{"name":"a","kids":[null,{"name":"b"}]}`, 200},
		{client, "GET", "/odd", "", 200},
		{client, "GET", "/export", "", 200},
		{client.WithHeader("Accept", "text/csv"), "GET", "/export", "", 200},
		{client.WithHeader("Accept", "image/png"), "GET", "/export", "", 406},
		{client, "POST", "/import", `[{"code":"a"}]`, 422},
		{client, "GET", "/files/a", "", 401},
		{anonymous.WithHeader("Authorization", "Basic OnNlY3JldA=="), "GET", "/files/a", "", 200},
		{client, "GET", "/liar", "", 200},
	} {
		res := tt.client.Do(tt.method, tt.path, tt.body)
		req, _ := http.NewRequest(tt.method, apptest.BaseURL+tt.path, nil)
		ok, faults := v.ValidateHttpResponse(req, &http.Response{StatusCode: res.Status, Header: res.Header, Body: io.NopCloser(strings.NewReader(res.Body))})
		if res.Status != tt.status || ok == (tt.path == "/liar") {
			t.Errorf("%s %s: %v, valid: %v %v", tt.method, tt.path, res, ok, faults)
		}
	}

	t.Run("NDJSON", func(t *testing.T) {
		check := schemaAt(t, text, "paths", "/export", "get", "responses", "200", "content", "application/x-ndjson", "x-oai-itemSchema")
		rows := slices.Collect(strings.Lines(client.WithHeader("Accept", "application/x-ndjson").Get("/export").Body))
		if len(rows) != 2 || check(rows[0]) != nil || check(rows[1]) != nil || check(`{}`) == nil {
			t.Error(rows)
		}
	})
	t.Run("events", func(t *testing.T) {
		check := schemaAt(t, text, "paths", "/feed", "get", "responses", "200", "content", "text/event-stream", "x-oai-itemSchema")
		feed, err := client.HTTP.Get(apptest.BaseURL + "/feed")
		if err != nil {
			t.Fatal(err)
		}
		defer feed.Body.Close()
		client.Post("/links", someLinks[0])
		event := map[string]string{}
		for lines := bufio.NewScanner(feed.Body); lines.Scan() && (event["data"] == "" || lines.Text() != ""); {
			name, value, _ := strings.Cut(lines.Text(), ":")
			event[name] = strings.TrimSpace(value)
		}
		encoded, _ := json.Marshal(event)
		if err := check(string(encoded)); err != nil || event["event"] != "created" || check(`{"event":"created","data":"{}"}`) == nil {
			t.Error(event, err)
		}
	})
}

func TestDocumentContents(t *testing.T) {
	type operation struct {
		OperationID string
		Tags        []string
		Security    []map[string][]string
		Parameters  []struct {
			Name, In, Description string
			Required              bool
			Schema                json.RawMessage
		}
		Responses map[string]any
	}
	doc := apptest.JSON[struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas, SecuritySchemes map[string]any }
	}](linksAPI(t).Get("/openapi.json"))
	names := func(m map[string]any) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }
	create, limit := doc.Paths["/links"]["post"], doc.Paths["/links"]["get"].Parameters[0]
	for _, tt := range [][2]any{
		{names(doc.Components.Schemas), "ApiTestError FieldError Forest Line Link LinkInput Order PageLink Problem Tree TreeInput UrlError"},
		{names(doc.Components.SecuritySchemes), "basic bearer"},
		{names(create.Responses), "201 400 401 409 413 415 422 default"},
		{fmt.Sprint(create.OperationID, create.Tags, create.Security), "createLink[Links] [map[bearer:[]]]"},
		{doc.Paths["/links/{code}"]["delete"].OperationID, "deleteLinksByCode"},
		{len(doc.Paths["/export"]["get"].Security), 0},
		{len(doc.Paths["/hidden"]), 0},
		{doc.Paths["/files/{path}"]["get"].Parameters[0].Required, true},
		{fmt.Sprint(limit.Required, " ", limit.Description), "false How many."},
		{strings.Join(strings.Fields(string(limit.Schema)), ""), `{"type":"integer","default":20,"minimum":1,"maximum":100,"format":"int64"}`},
	} {
		if tt[0] != tt[1] {
			t.Errorf("got  %v\nwant %v", tt[0], tt[1])
		}
	}
}

func TestDocsPage(t *testing.T) {
	const hostile = `</script><img src=x>{{script}}`
	a := app.New(app.Config{LogOutput: io.Discard})
	a.Use(handlers.SecurityHeaders())
	r := api.New(a, api.Info{Title: hostile, DocsPath: "/help", DocumentPath: "-"})
	api.Get(r, "/a", ignore[api.None], api.Summary(hostile))
	client := apptest.Start(t, a)
	res := client.Get("/help")
	if res.Status != 200 || strings.Contains(res.Body, "<img") || strings.Count(res.Body, "</script>") != 2 || !strings.Contains(res.Body, "getA") {
		t.Error(res)
	}
	policy := res.Header.Get("Content-Security-Policy")
	for _, element := range []string{`(?s)<style>(.*?)</style>`, `(?s)<script type="module">(.*?)</script>`} {
		sum := sha256.Sum256([]byte(regexp.MustCompile(element).FindStringSubmatch(res.Body)[1]))
		if !strings.Contains(policy, base64.StdEncoding.EncodeToString(sum[:])) || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s is not allowed by %s", element, policy)
		}
	}
	if res := client.Get("/openapi.json"); res.Status != 404 {
		t.Error(res)
	}
}
