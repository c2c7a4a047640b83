// Package allow has comments that silence findings, and comments that fail to.
package allow

import (
	"os"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func comments(*loop.Task) {
	time.Sleep(1) //oneloop:allow this lesson blocks on purpose
	time.Sleep(1) // want `blocks`

	//oneloop:allow the file is in memory
	// and this goes on.
	os.ReadFile("x")
	os.ReadFile("x") // want `blocks`

	time.Sleep(1) //oneloop:allow // want `blocks` `has no reason`

	time.Now() //oneloop:allow it is quick // want `silences nothing`

	//oneloop:allow one is enough
	time.Sleep(1) //oneloop:allow so this is too many // want `silences nothing`
}
