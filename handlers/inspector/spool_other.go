//go:build !windows

package inspector

import (
	"errors"
	"io"
	"os"
	"os/exec"
)

// newSpool has whatever is still unread when the process dies copied to stdout.
func newSpool(stdout *os.File) (*spool, error) {
	writer, err := os.CreateTemp("", "oneloop-output-")
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(writer.Name())
	if err = errors.Join(err, os.Remove(writer.Name())); err != nil {
		_ = writer.Close()
		_ = reader.Close()
		return nil, err
	}
	release := copyAtExit(stdout, reader)
	return &spool{
		File:    writer,
		passed:  func(offset int64) { _, _ = reader.Seek(offset, io.SeekStart) },
		release: func() { release(); _ = reader.Close() },
	}, nil
}

// copyAtExit starts a shell that waits for this process to end, or to call release, and then copies
// the rest of src, whose offset it shares. No Go code runs at os.Exit or a crash, so only another
// process can do that. Where there is no shell, nothing does.
func copyAtExit(dst, src *os.File) (release func()) {
	cmd := exec.Command("/bin/sh", "-c", `trap "" HUP INT QUIT TERM; echo >&2; read -r released || exec cat <&3`)
	cmd.Stdout, cmd.ExtraFiles = dst, []*os.File{src}
	alive, inErr := cmd.StdinPipe()
	ready, outErr := cmd.StderrPipe()
	if inErr != nil || outErr != nil || cmd.Start() != nil {
		return func() {}
	}
	_, _ = ready.Read(make([]byte, 1)) // from here on, it outlives a Ctrl-C
	return func() {
		_, _ = alive.Write([]byte("\n"))
		_ = cmd.Wait()
	}
}
