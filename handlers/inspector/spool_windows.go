package inspector

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func newSpool(*os.File) (*spool, error) {
	name := filepath.Join(os.TempDir(), "oneloop-output-"+rand.Text())
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
	if err != nil {
		return nil, err
	}
	return &spool{File: file, passed: func(int64) {}, release: func() {}}, nil
}
