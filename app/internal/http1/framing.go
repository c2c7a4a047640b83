package http1

import (
	"net/http"
	"strings"
)

func unknownCoding() error {
	return faultf(http.StatusNotImplemented, `the only Transfer-Encoding understood is a single "chunked", in HTTP/1.1`)
}

// checkFraming refuses the heads that fasthttp accepts, though a proxy might disagree with it about
// where the request ends. What one took for a body, the other would run as a request.
func (h *Head) checkFraming() error {
	var sized, coded bool
	for rest := h.text[h.queryEnd:]; rest != ""; {
		end := strings.IndexByte(rest, '\n')
		if end < 1 || rest[end-1] != '\r' {
			return faultf(http.StatusBadRequest, "a header line ends with a line feed alone; end each with CRLF")
		}
		line := rest[:end]
		rest = rest[end+1:]

		const length, coding = "content-length:", "transfer-encoding:"
		switch {
		case startsWith(line, length):
			sized = true
		case startsWith(line, coding):
			if coded = true; !strings.EqualFold(trimBlanks(line[len(coding):]), "chunked") {
				return unknownCoding()
			}
		default:
			continue
		}
		if foldedLines(rest) != "" {
			return faultf(http.StatusBadRequest, "Content-Length and Transfer-Encoding must each be on one line")
		}
	}
	if sized && coded {
		return faultf(http.StatusBadRequest, "the request has both Content-Length and Transfer-Encoding")
	}
	return nil
}

// startsWith reports whether a header line starts with a name and its colon, in any case.
func startsWith(line, name string) bool {
	return len(line) >= len(name) && line[len(name)-1] == ':' && strings.EqualFold(line[:len(name)], name)
}
