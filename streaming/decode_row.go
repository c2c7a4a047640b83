package streaming

import (
	"reflect"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// rowDecoder returns a function that decodes one JSON row, and says about how much memory it takes.
func rowDecoder[T any](opts DecodeOptions, memory *share) func([]byte, *T) (size int, err error) {
	screen, decode := jsonx.ScreenFor(reflect.TypeFor[T](), jsonx.NoNullValues, opts.bounds), jsonx.Decoder[T]()
	return func(data []byte, row *T) (int, error) {
		data, size, err := screen.Check(data)
		if err == nil {
			err = memory.cover(size)
		}
		if err != nil {
			return 0, err
		}
		return int(size), decode(data, row)
	}
}

// A share is the memory that an input has reserved for its rows.
type share struct {
	reserve func(bytes int64) (release func(), err error) // nil if there is no budget
	release func()
	largest int64
}

// cover makes the share enough for two rows of this size. A large row ends its batch, and one batch
// is filled while the reader has another.
func (s *share) cover(size int64) (err error) {
	if size > max(s.largest, jsonx.Light) && s.reserve != nil {
		s.free()
		s.largest = size
		s.release, err = s.reserve(2 * size)
	}
	return err
}

func (s *share) free() {
	if s.release != nil {
		s.release()
		s.release = nil
	}
}
