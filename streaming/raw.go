package streaming

import (
	"fmt"
	"io"
	"regexp"
)

// activeType matches the types of content in which a browser runs scripts.
var activeType = regexp.MustCompile(`(?i)html|xml|xsl|script|mixed-replace`)

// Raw is the body of an input's bytes, passed on as they arrive. It has the input's type and, for
// a file, its length. The type is application/octet-stream if the input has none, or if a client
// chose one that a browser would run, such as HTML.
func Raw(in Input) Body {
	return produced("application/octet-stream", "", func(f *flow, out *output) error {
		return in.read(f, func(content Content) error {
			if content.Type != "" && (!content.FromClient || !activeType.MatchString(content.Type)) {
				out.contentType = content.Type
			}
			if content.Size > 0 {
				out.length = content.Size
			}
			buf := make([]byte, chunkSize)
			for total := int64(0); ; {
				n, err := content.Read(buf)
				total += int64(n)
				// The last bytes make the response look complete, so they wait for the input's true end.
				last := content.Size > 0 && total == content.Size
				if last && err == nil {
					var extra int
					extra, err = io.ReadFull(content, make([]byte, 1))
					total += int64(extra)
				}
				ended := err == io.EOF //nolint:errorlint // an error that only wraps it is a failure
				if content.Size > 0 && (total > content.Size || ended && total < content.Size) {
					return fmt.Errorf("streaming: the input does not have its declared size of %d bytes", content.Size)
				}
				if last && !ended {
					return err
				}
				if out.add(buf[:n]...); ended {
					return nil
				}
				if err == nil {
					err = f.out.drain(f) // copying is too light to need the CPU budget
				}
				if err != nil {
					return err
				}
			}
		})
	})
}
