package api_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/api/testdata/sampleapi"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

var userKey = app.NewKey[string]("user")

func checkToken(_ *app.Ctx, token string) (string, error) {
	if token != "secret" {
		return "", handlers.ErrUnauthorized
	}
	return "ada", nil
}

func giving[In, Out any](out Out) api.Handler[In, Out] {
	return func(*app.Ctx, In) (Out, error) { return out, nil }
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
	}](sampleapi.Start(t).Get("/openapi.json"))
	names := func(m map[string]any) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }
	create, limit := doc.Paths["/links"]["post"], doc.Paths["/links"]["get"].Parameters[0]
	for _, tt := range [][2]any{
		{names(doc.Components.Schemas), "FieldError Forest Line Link LinkInput Order PageLink Problem SampleapiError Tree TreeInput UrlError"},
		{names(doc.Components.SecuritySchemes), "basic bearer header"},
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
