//go:build !linux

package loadtest

import "time"

// An alarm does nothing here: only Linux rounds the runtime's sleeps up to
// whole milliseconds.
type alarm struct{}

func newAlarm() alarm           { return alarm{} }
func (alarm) set(time.Duration) {}
func (alarm) close()            {}
