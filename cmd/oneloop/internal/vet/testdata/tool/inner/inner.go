// Package inner has a finding of its own, and one for its importer.
package inner

import (
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func Nap() { time.Sleep(1) }

func Task(*loop.Task) { Nap() }
