//go:build !linux

package main

import "os/exec"

// dieWithParent does nothing here: only cmd's context ends it.
func dieWithParent(*exec.Cmd) {}
