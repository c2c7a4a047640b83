//go:build !linux && !darwin

package http1

// Here a client's departure shows only when a write to it fails.
const seesHangUps = false

func hungUp(uintptr) bool { return false }
