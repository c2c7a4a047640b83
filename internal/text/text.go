// Package text turns bytes into UTF-8, as a byte-order mark or a declared charset says.
package text

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8. If the charset is empty or UTF-8, that is data itself,
// mark and faults included. The error, for a charset that is not known, is fit to show
// to whoever named it.
func Decode(data []byte, charset string) ([]byte, error) {
	if isUTF8(charset) {
		return data, nil
	}
	decoder, err := newDecoder(charset)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(decoder, data)
	return data, err
}

// NewReader returns r as UTF-8, without its byte-order mark. Faults in text that is already
// UTF-8 are kept, and so are r's errors. Its own error is that of [Decode].
func NewReader(r io.Reader, charset string) (io.Reader, error) {
	decoder, err := newDecoder(charset)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, decoder), nil
}

// Unmark returns data without its byte-order mark, and as UTF-8 if that was UTF-16's.
func Unmark(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // faults become U+FFFD
	return data
}

// MediaType returns a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// Charset returns the charset that a Content-Type names, or else fallback.
func Charset(contentType, fallback string) string {
	_, params, _ := mime.ParseMediaType(contentType) // a malformed parameter counts as absent
	return cmp.Or(params["charset"], fallback)
}

func isUTF8(charset string) bool {
	return charset == "" || strings.EqualFold(charset, "utf-8") || strings.EqualFold(charset, "utf8")
}

func newDecoder(charset string) (transform.Transformer, error) {
	if isUTF8(charset) {
		return unicode.BOMOverride(transform.Nop), nil
	}
	enc, err := htmlindex.Get(charset)
	// The web's index gives some retired charsets a decoder that discards the whole text.
	if err != nil || enc == encoding.Replacement {
		return nil, fmt.Errorf("the charset %.40q is not known; send UTF-8", charset)
	}
	return unicode.BOMOverride(enc.NewDecoder()), nil
}
