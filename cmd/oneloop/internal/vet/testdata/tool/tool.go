// Package tool has few imports, for a quick run under go vet.
package tool

import (
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/vet/testdata/tool/inner"
	"github.com/oneloop-go/oneloop/loop"
)

func tool(*loop.Task) {
	inner.Nap() // want `tool → inner.Nap`
}
