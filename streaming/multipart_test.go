package streaming_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/streaming"
)

const formContentType = "multipart/form-data; boundary=b"

func formFile(field, name, data string) string {
	return fmt.Sprintf("Content-Disposition: form-data; name=%q; filename=%q\r\nContent-Type: application/octet-stream\r\n\r\n%s", field, name, data)
}

func formText(field, value string) string {
	return fmt.Sprintf("Content-Disposition: form-data; name=%q\r\n\r\n%s", field, value)
}

func formOf(parts ...string) string {
	return "--b\r\n" + strings.Join(parts, "\r\n--b\r\n") + "\r\n--b--\r\n"
}

func TestDecodeReadsEveryFileOfAForm(t *testing.T) {
	form := formOf(formText("note", "hi"), formFile("a", "a.json", guestArray), formFile("b", "", ""), formFile("c", "c.jsonl.gz", gzipText(guestLines)))
	for _, text := range []string{form, form + strings.Repeat("epilogue", 1000)} {
		got, err := guestsIn(t, sentSlowly(t, formContentType, text))
		if err != nil || !reflect.DeepEqual(got, slices.Concat(twoGuests, twoGuests)) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestDecodeRefusesABadForm(t *testing.T) {
	good := formFile("f", "a.json", "[]")
	for _, c := range []struct {
		contentType, text string
		status            int
		want              string
	}{
		{formContentType, formOf(formText("note", "hi"), formFile("f", "", "")), 400, "the form has no file"},
		{formContentType, formOf(good, formFile("f", `C:\x\b.json`, `[{"id":""}]`)), 422, `file "b.json", row 1, line 1, field "id"`},
		{formContentType, formOf(good, formFile("f", "b.xlsx", "PK")), 415, `file "b.xlsx"`},
		{formContentType, formOf(strings.Repeat("X: y\r\n", 20_000) + good), 413, "headers are too large"},
		{"multipart/form-data", formOf(good), 400, "boundary"},
		{"multipart/form-data; boundary=other", formOf(good), 400, "boundary"},
	} {
		_, err := guestsIn(t, sentText(t, c.contentType, "", c.text))
		wantClientFault(t, err, c.status, c.want)
	}
}

func TestPart(t *testing.T) {
	photo := formFile("photo", "a.png", "pixels")
	form := formOf(formText("note", "hi"), photo, formText("after", "x"))
	if got, err := render(t, streaming.Raw(sentText(t, formContentType, "", form).Part("photo"))); got != "pixels" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{
		formOf(formFile("photo", "", "")):     `no field "photo"`,
		formOf(photo, photo):                  "more than once",
		strings.TrimSuffix(form, "--b--\r\n"): "cut short",
	} {
		_, err := render(t, streaming.Raw(sentText(t, formContentType, "", text).Part("photo")))
		wantClientFault(t, err, 400, want)
	}
	_, err := render(t, streaming.Raw(sentText(t, asJSON, "", "{}").Part("photo")))
	wantClientFault(t, err, 415, "send multipart/form-data")
	if _, err := render(t, streaming.Raw(sentThenBroken(t, formContentType, "", form).Part("photo"))); !errors.Is(err, errWire) {
		t.Errorf("a failure after the form gave %v", err)
	}
}

func TestParts(t *testing.T) {
	describe := func(_ context.Context, p streaming.Part) (string, error) {
		start, err := io.ReadAll(io.LimitReader(p, 3))
		return fmt.Sprintf("%s|%s|%s|%s", p.Field, p.Name, p.Type, start), err
	}
	form := formOf(formText("note", "hello"), formFile("f", "../../.a<b.txt", "first"), formFile("f", "", ""), formFile("g", "", "nameless"))
	want := []string{"note|||hel", "f|a_b.txt|application/octet-stream|fir", "g|upload|application/octet-stream|nam"}
	if got, err := collect(t, streaming.Parts(sentText(t, formContentType, "", form), describe)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	got, err := collect(t, streaming.Parts(sentText(t, formContentType, "", form[:strings.Index(form, "less")]), describe))
	if wantClientFault(t, err, 400, "cut short"); !slices.Equal(got, want[:2]) {
		t.Errorf("a cut form gave %q", got)
	}
}
