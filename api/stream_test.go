package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/api/testdata/sampleapi"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestExport(t *testing.T) {
	res := sampleapi.Start(t).WithHeader("Accept", "text/csv").Get("/export")
	want(t, res, 200, "Short code,url,kind,expires\na,https://example.com/a,\"\",\nb,https://example.com/b,private,\n")
	if got := res.Header.Get("Content-Disposition"); got != `attachment; filename=links.csv` {
		t.Error(got)
	}

	a, r := newAPI()
	api.Export(r, "/", giving[paging](streaming.Seq(slices.Values([]int{1, 2}))))
	client := apptest.Start(t, a)
	want(t, client.Get("/"), 200, "[1,2]")
	wantFaults(t, client.Get("/?limit=x"), "query limit: must be an integer")
	if res := client.WithHeader("Accept", "text/csv").Get("/"); res.Status != 406 {
		t.Error("numbers have no columns, but got", res)
	}
}

func TestImport(t *testing.T) {
	client := sampleapi.Start(t)
	csv := client.WithHeader("Content-Type", "text/csv")
	want(t, csv.Post("/import", "Short code,url\na,http://a.example\n"), 200, `[{"code":"a","url":"http://a.example","kind":"public","expires":null}]`)

	res := csv.Post("/import", "Short code,url\na,http://a.example\n\nb!,nowhere\n")
	wantFaults(t, res, "body Short code: must be only letters from A to Z and digits", "body url: must be an http or https URL")
	if p := apptest.JSON[app.Problem](res); p.Fields[1].Row != 2 ||
		p.Detail != "row 2: Short code must be only letters from A to Z and digits; errors lists 1 more fault" {
		t.Error(res)
	}

	res = client.Post("/import", `[{"code":"a","url":"http://a.example"},{"code":5}]`)
	if p := apptest.JSON[app.Problem](res); p.Status != 422 || len(p.Fields) != 1 || p.Fields[0].Row != 2 || p.Fields[0].Field != "code" {
		t.Error(res)
	}
}

func TestImportCountsRowsThroughTheWholeUpload(t *testing.T) {
	const good = `{"code":"a","url":"http://a.example"}`
	client := sampleapi.Start(t)
	for _, tt := range []struct {
		last, detail string
		status       int
	}{
		{`{"code":"b!","url":"http://a.example"}`, `row 4: code must be only letters`, 422},
		{`{"code":5}`, `row 4: file "1.ndjson", line 2, field "code": `, 422},
		{`{"code"`, `row 4: file "1.ndjson", line 2`, 400},
	} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.SetBoundary("a-csv-boundary") // which says nothing of the files
		for i, second := range []string{good, tt.last} {
			part, _ := form.CreateFormFile("file", fmt.Sprint(i, ".ndjson"))
			fmt.Fprintf(part, "%s\n%s\n", good, second)
		}
		form.Close()
		res := client.WithHeader("Content-Type", form.FormDataContentType()).Post("/import", &body)
		p := apptest.JSON[app.Problem](res)
		if p.Status != tt.status || !strings.HasPrefix(p.Detail, tt.detail) || p.Status == 422 && p.Fields[0].Row != 4 {
			t.Errorf("got %v, want %d %s", res, tt.status, tt.detail)
		}
	}
}

func TestEventsDocumentLastEventID(t *testing.T) {
	type own struct {
		After string `query:"lastEventId"`
	}
	_, r := newAPI()
	feed := streaming.NewHub(streaming.HubOptions{}).Subscribe("all")
	api.Events(r, "/feed", giving[api.None](feed))
	api.Events(r, "/own", giving[own](feed))
	api.Get(r, "/plain", ignore[api.None])

	type parameter struct {
		Name, In string
		Required bool
	}
	var doc struct {
		Paths map[string]struct {
			Get struct{ Parameters []parameter }
		}
	}
	text, err := r.Document()
	if err == nil {
		err = json.Unmarshal(text, &doc)
	}
	if err != nil {
		t.Fatal(err)
	}
	once := []parameter{{Name: "lastEventId", In: "query"}}
	for path, wanted := range map[string][]parameter{"/feed": once, "/own": once, "/plain": nil} {
		if got := doc.Paths[path].Get.Parameters; !slices.Equal(got, wanted) {
			t.Errorf("%s has the parameters %v, want %v", path, got, wanted)
		}
	}
}
