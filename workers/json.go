package workers

import (
	"context"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/loop"
)

// JSONError is a fault in the text given to [DecodeJSON]. It has the Line, Column and
// JSON Pointer of the fault, and a Reason. Its text is fit to show to the sender.
type JSONError = jsonx.DecodeError

// EncodeJSON encodes v on the CPU pool, exactly as a response would. The job borrows v
// and all that it points to: no task may change them until the promise has settled, so
// pass a copy of shared state. The result is the caller's to keep. Loop only.
//
// Map keys are sorted. "<", ">", "&", U+2028 and U+2029 are escaped, so the output is safe in a script element, and invalid
// UTF-8 becomes U+FFFD. NaN, an infinity, a cycle, or a struct with only unexported fields (as most errors are) is an error
// that names the value's path.
func EncodeJSON(c loop.Context, v any) *loop.Promise[[]byte] {
	return CPU(c, func(context.Context) ([]byte, error) { return jsonx.Append(nil, v) })
}

// DecodeJSON decodes data into a new T on the CPU pool, exactly as a request body would
// be. Bad text fails with a [*JSONError], as does text whose value would take more than 32
// times its length plus 16 MiB. The job borrows data: do not change it until the promise
// has settled. The result does not refer to it. Loop only.
//
// A UTF-8 or UTF-16 byte-order mark is accepted, as is 1.0 or 1e3 for an integer. Invalid UTF-8, a duplicate key and nesting
// deeper than 512 are refused. A null leaves a field zero, and is refused in an array or a map whose items cannot hold it.
// The error of a type's own UnmarshalJSON or UnmarshalText is kept out of the error's text; errors.Is and errors.As reach it.
func DecodeJSON[T any](c loop.Context, data []byte) *loop.Promise[T] {
	return CPU(c, func(context.Context) (T, error) {
		var v, zero T
		if err := jsonx.Unmarshal(data, &v); err != nil {
			return zero, err
		}
		return v, nil
	})
}
