// Package allow has comments that silence findings, and comments that fail to.
package allow

import (
	"os"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func helper() {
	time.Sleep(1) //oneloop:allow this answers for every caller
}

func partly() {
	time.Sleep(1) //oneloop:allow but not for the next call
	os.Stat("x")
}

func offLoop() {
	time.Sleep(1) //oneloop:allow no loop code comes here // want `silences nothing`
}

func comments(*loop.Task) {
	helper()
	partly() // want `os.Stat blocks`
	go offLoop()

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
