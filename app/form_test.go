package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
)

const (
	encodedFormType   = "application/x-www-form-urlencoded"
	multipartFormType = "multipart/form-data; boundary=B"
)

func describeForm(c *app.Ctx) error {
	form, err := c.Form()
	if err != nil {
		return err
	}
	return c.Text(200, fmt.Sprintf("%q %q", form.Values, form.Files))
}

func formPart(disposition, data string) string {
	return "--B\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + data + "\r\n"
}

func TestFormAsPeopleSendIt(t *testing.T) {
	const want = `map["name":["Zoë B"] "tag":["a" "b"]] map[]`
	const clean = "name=Zo%C3%AB+B&tag=a&tag=b"
	tags := formPart(`name="tag"`, "a") + formPart("name=tag", "b") + "--B--"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean + "\r\n" {
		utf16 = append(utf16, byte(r), 0)
	}
	client := startHandler(t, describeForm)
	for _, tc := range []struct{ contentType, body string }{
		{encodedFormType, clean},
		{encodedFormType, "\uFEFF" + clean + "\r\n"},
		{encodedFormType, string(utf16)},
		{encodedFormType, clean + strings.Repeat("&", 100_000)},
		{encodedFormType + "; charset=UTF-8", "name=Zoë B&tag=a&tag=b"},
		{encodedFormType + "; charset=windows-1252", "name=Zo%EB+B&tag=a&tag=b"},
		{multipartFormType, formPart(`name="name"`, "Zoë B") + tags},
		{multipartFormType, strings.ReplaceAll(formPart(`name="name"`, "Zoë B")+tags, "\r\n", "\n")},
		{multipartFormType, formPart("name=name\r\nContent-Type: text/plain; charset=latin1", "Zo\xeb B") + tags + "\r\n"},
	} {
		wantAnswer(t, client.WithHeader("Content-Type", tc.contentType).Post("/", tc.body), 200, want)
	}
	wantAnswer(t, client.Post("/", nil), 200, "map[] map[]")
}

func TestFormFilesLoseTheirFolders(t *testing.T) {
	client := startHandler(t, describeForm).WithHeader("Content-Type", multipartFormType)
	for sent, want := range map[string]string{"a.png": "a.png", "../../a.png": "a.png", `C:\Users\a.png`: "a.png", "..": "", `x\..`: "", "/": ""} {
		body := formPart(`name="f"; filename="`+sent+"\"\r\nContent-Type: image/png", "\xff\x00") + "--B--\r\n"
		wantAnswer(t, client.Post("/", body), 200, `map[] map["f":[{"`+want+`" "image/png" "\xff\x00"}]]`)
	}
}

func TestFormCutShortAnywhereIsRefused(t *testing.T) {
	client := startHandler(t, describeForm).WithHeader("Content-Type", multipartFormType)
	whole := formPart("name=a", "1") + formPart("name=f; filename=x", "2") + "--B--"
	for n := range len(whole) {
		wantProblemSaying(t, client.Post("/", whole[:n]), 400, "cut short")
	}
}

func TestFormFaultsAreNamed(t *testing.T) {
	client := startHandler(t, describeForm)
	for _, tc := range []struct {
		contentType, body string
		status            int
		want              string
	}{
		{"application/json", "{}", 415, "send " + encodedFormType},
		{encodedFormType, "name=Zo%EB", 400, `"name" is not UTF-8`},
		{encodedFormType + "; charset=klingon", "a=b", 415, "klingon"},
		{encodedFormType, strings.Repeat("a=1&", 10_001), 413, "10000 fields"},
		{multipartFormType, strings.Repeat(formPart("name=f; filename=x", ""), 10_001) + "--B--", 413, "10000 fields"},
		{"multipart/form-data", formPart("name=a", "1") + "--B--", 400, "boundary"},
		{multipartFormType + "X", formPart("name=a", "1") + "--B--", 400, "boundary"},
	} {
		wantProblemSaying(t, client.WithHeader("Content-Type", tc.contentType).Post("/", tc.body), tc.status, tc.want)
	}
}
