package text_test

import (
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/internal/text"
)

func TestDecode(t *testing.T) {
	for _, tc := range []struct{ charset, data, want string }{
		{"", "\xe9", "\xe9"},
		{"UTF8", "é", "é"},
		{"ISO-8859-1", "\xe9\x80", "é€"},
		{"shift_jis", "\x93\xfa", "日"},
		{"utf-16be", "\x00\xe9", "é"},
		{"utf-16", "\xfe\xff\x00\xe9", "é"},
		{"latin1", "\uFEFFé", "é"},
	} {
		if got, err := text.Decode([]byte(tc.data), tc.charset); err != nil || string(got) != tc.want {
			t.Errorf("%q in %s: got %q, %v", tc.data, tc.charset, got, err)
		}
	}
	for _, charset := range []string{"klingon", "iso-2022-kr"} {
		if _, err := text.Decode([]byte("a"), charset); err == nil || !strings.Contains(err.Error(), charset) {
			t.Errorf("%s: got %v", charset, err)
		}
	}
}

func TestUnmark(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "a": "a", "\xe9a": "\xe9a", "\uFEFFé\xe9": "é\xe9", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é", "\xff\xfea\x00b": "a\uFFFD",
	} {
		if got := text.Unmark([]byte(data)); string(got) != want {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
}

func TestCharset(t *testing.T) {
	for contentType, want := range map[string]string{`text/plain; Charset="latin1"`: "latin1", "text/plain": "other", ";;": "other"} {
		if got := text.Charset(contentType, "other"); got != want {
			t.Errorf("%q: got %q", contentType, got)
		}
	}
}
