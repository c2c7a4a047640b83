package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/schematest"
)

// A trial is a body with one member, V, and the values to try in it. It is also tried absent.
type trial struct {
	add    func(r *api.Router, path string)
	values string
}

func try[T any](values string) trial {
	return trial{func(r *api.Router, path string) { api.Post(r, path, ignore[T]) }, values}
}

func TestSchemaAgreesWithValidation(t *testing.T) {
	const (
		texts   = `"" "a" "ab" "abc" "abcd" "ééé" "a1" "A" "a-b" "12" "-1.5" 1`
		formats = `"" "a" "a@example.com" "http://example.com" "HTTPS://example.com/a?b" "ftp://example.com" "http://" "/a" ` +
			`"123e4567-E89B-42d3-a456-426614174000" "192.0.2.1" "::1"`
		numbers = `-1 0 1 2 2.5 3 4 16 255 256 1000000000 "1"`
		lists   = `[] [""] ["a"] ["ab"] ["ab","ab"] ["ab","cd"] ["ab","cd","ef"] [1]`
		objects = `{} {"name":""} {"name":"a"} {"name":"a","b":"c"}`
	)

	trials := []trial{
		try[struct{ V string }](texts),
		try[struct {
			V string `validate:"required"`
		}](texts),
		try[struct {
			V string `validate:"required,min=3"`
		}](texts),
		try[struct {
			V string `validate:"min=2,max=3"`
		}](texts),
		try[struct {
			V string `validate:"omitempty,len=3"`
		}](texts),
		try[struct {
			V string `validate:"max=2,omitempty,min=2"`
		}](texts),
		try[struct {
			V string `validate:"gt=1,lt=4"`
		}](texts),
		try[struct {
			V string `validate:"oneof=a abc"`
		}](texts),
		try[struct {
			V string `validate:"omitempty,oneof=a abc"`
		}](texts),
		try[struct {
			V string `validate:"alphanum"`
		}](texts),
		try[struct {
			V string `validate:"alpha|number"`
		}](texts),
		try[struct {
			V string `validate:"numeric"`
		}](texts),
		try[struct {
			V string `validate:"ne=a"`
		}](texts),
		try[struct {
			V string `validate:"startswith=a,endswith=b,contains=-"`
		}](texts),
		try[struct {
			V string `validate:"omitempty,alpha" pattern:"^.{2,3}$"`
		}](texts),
		try[struct {
			V string `validate:"min=2" default:"ab"`
		}](texts),
		try[struct {
			V string `validate:"email"`
		}](formats),
		try[struct {
			V string `validate:"omitempty,email"`
		}](formats),
		try[struct {
			V string `validate:"url"`
		}](formats),
		try[struct {
			V string `validate:"required,http_url"`
		}](formats),
		try[struct {
			V string `validate:"uuid"`
		}](formats),
		try[struct {
			V string `validate:"ipv4|ipv6"`
		}](formats),
		try[struct {
			V *string `validate:"required"`
		}](texts + " null"),
		try[struct {
			V *string `validate:"min=2"`
		}](texts + " null"),
		try[struct {
			V *string `validate:"omitempty,min=2"`
		}](texts + " null"),
		try[struct {
			V *string `validate:"omitzero,min=2"`
		}](texts + " null"),
		try[struct {
			V *string `validate:"omitnil,oneof=a ab"`
		}](texts + " null"),
		try[struct {
			V *string `pattern:"^a+$"`
		}](texts + " null"),
		try[struct {
			V int `validate:"required"`
		}](numbers),
		try[struct {
			V int `validate:"omitempty,gte=2,lte=0x10"`
		}](numbers),
		try[struct {
			V int `validate:"oneof=1 3"`
		}](numbers),
		try[struct {
			V uint8 `validate:"gt=1"`
		}](numbers),
		try[struct {
			V uint8 `validate:"omitempty,min=3,max=999"`
		}](numbers),
		try[struct {
			V float64 `validate:"gt=0,lt=2.6"`
		}](numbers),
		try[struct {
			V int `validate:"eq=2"`
		}](numbers),
		try[struct {
			V time.Duration `validate:"min=1s"`
		}](numbers),
		try[struct {
			V *int `validate:"required"`
		}](numbers + " null"),
		try[struct {
			V *int `validate:"omitempty,min=1"`
		}](numbers + " null"),
		try[struct {
			V bool `validate:"required"`
		}]("true false"),
		try[struct {
			V *bool `validate:"required"`
		}]("true false null"),
		try[struct {
			V []string `validate:"required"`
		}](lists),
		try[struct {
			V []string `validate:"min=1,max=2"`
		}](lists),
		try[struct {
			V []string `validate:"omitempty,min=2"`
		}](lists),
		try[struct {
			V []string `validate:"omitzero,min=2"`
		}](lists),
		try[struct {
			V []string `validate:"unique,dive,min=2"`
		}](lists),
		try[struct {
			V []string `validate:"dive,omitempty,len=2"`
		}](lists),
		try[struct {
			V []string `pattern:"^a"`
		}](lists),
		try[struct{ V [2]string }](lists),
		try[struct {
			V []*string `validate:"dive,required"`
		}](lists + " [null]"),
		try[struct{ V []tree }](`[] [{}] [{"name":"a"}]`),
		try[struct{ V tree }](objects),
		try[struct {
			V tree `validate:"omitempty"`
		}](`{} {"name":"a"} {"kids":[]}`),
		try[struct{ V *tree }](objects + " null"),
		try[struct {
			V *tree `validate:"required"`
		}](objects + " null"),
		try[struct {
			V map[string]string `validate:"min=1,dive,keys,min=2,endkeys,required"`
		}](objects),
		try[struct {
			V time.Time `validate:"required"`
		}](`"2024-05-17T09:30:00Z" "2024-05-17"`),
		try[struct {
			V any `validate:"required"`
		}](`1 "a" null`),
	}
	a, r := newAPI()
	for i, tt := range trials {
		tt.add(r, fmt.Sprint("/", i))
	}
	client := apptest.Start(t, a)
	document := client.Get("/openapi.json").Body
	for i, tt := range trials {
		path := fmt.Sprint("/", i)
		check := schematest.At(t, document, "paths", path, "post", "requestBody", "content", "application/json", "schema")
		bodies := []string{`{}`}
		for value := range strings.FieldsSeq(tt.values) {
			bodies = append(bodies, `{"V":`+value+`}`)
		}
		seen := map[int]bool{}
		for _, body := range bodies {
			res, err := client.Post(path, body), check(body)
			if seen[res.Status] = true; (res.Status == 204) != (err == nil) {
				t.Errorf("trial %d, %s: the server says %v, and the schema %v", i, body, res, err)
			}
		}
		if len(seen) != 2 || !seen[204] || !seen[422] {
			t.Errorf("trial %d should be both accepted and refused, but got %v", i, seen)
		}
	}
}

func TestRulesThatSchemasLackAreDescribed(t *testing.T) {
	type code string
	type input struct {
		Code  code      `json:"code" validate:"unreserved" doc:"A name."`
		Until time.Time `json:"until" validate:"gt"`
	}
	a, r := newAPI()
	api.Rule(r, "unreserved", "must not be a reserved word", func(s string) bool { return s != "admin" })
	api.Post(r, "/", ignore[input])
	client := apptest.Start(t, a)
	wantFaults(t, client.Post("/", `{"code":"admin","until":"1999-01-01T00:00:00Z"}`),
		"body code: must not be a reserved word", "body until: must be in the future")
	want(t, client.Post("/", `{"code":"ada","until":"9999-01-01T00:00:00Z"}`), 204, "")
	for _, words := range []string{`"A name. Must not be a reserved word."`, `"Must be in the future."`} {
		if !strings.Contains(client.Get("/openapi.json").Body, words) {
			t.Error("the document lacks", words)
		}
	}
}
