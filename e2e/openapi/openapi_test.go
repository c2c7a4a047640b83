package openapi_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pb33f/libopenapi"
	validator "github.com/pb33f/libopenapi-validator"
	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/api/testdata/sampleapi"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/schematest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) } // fasthttp's clock never ends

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

func TestDocumentIsValid(t *testing.T) {
	text := sampleapi.Start(t).Get("/openapi.json").Body
	if ok, faults := validatorOf(t, text).ValidateDocument(); !ok {
		t.Error(faults)
	}
	if ok, _ := validatorOf(t, strings.Replace(text, `"in": "query"`, `"in": "elsewhere"`, 1)).ValidateDocument(); ok {
		t.Error("the validator accepts a broken document")
	}
}

func TestResponsesMatchTheDocument(t *testing.T) {
	anonymous := sampleapi.Start(t)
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
		check := schematest.At(t, text, "paths", "/export", "get", "responses", "200", "content", "application/x-ndjson", "x-oai-itemSchema")
		rows := slices.Collect(strings.Lines(client.WithHeader("Accept", "application/x-ndjson").Get("/export").Body))
		if len(rows) != 2 || check(rows[0]) != nil || check(rows[1]) != nil || check(`{}`) == nil {
			t.Error(rows)
		}
	})
	t.Run("events", func(t *testing.T) {
		check := schematest.At(t, text, "paths", "/feed", "get", "responses", "200", "content", "text/event-stream", "x-oai-itemSchema")
		feed, err := client.HTTP.Get(apptest.BaseURL + "/feed")
		if err != nil {
			t.Fatal(err)
		}
		defer feed.Body.Close()
		client.Post("/links", sampleapi.Link{Code: "a", URL: "https://example.com/a"})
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
