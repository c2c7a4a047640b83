package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// writeFiles makes a file of 30 MB and one of three lines.
func writeFiles(dir string) (large, small string, err error) {
	line := []byte("A task keeps the loop until it awaits or ends, so do the slow work on a worker and await it there.\n")
	large, small = filepath.Join(dir, "large.txt"), filepath.Join(dir, "small.txt")
	return large, small, errors.Join(
		os.WriteFile(large, bytes.Repeat(line, 308_352), 0o600),
		os.WriteFile(small, bytes.Repeat(line, 3), 0o600),
	)
}

// wordCount reads a whole file and counts, as wc does. It blocks whoever calls it.
func wordCount(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	lines, words := 0, 0
	scanner := bufio.NewScanner(file)
	for scanner.Scan() {
		lines++
		words += len(bytes.Fields(scanner.Bytes()))
	}
	return fmt.Sprintf("%s: %d lines, %d words", filepath.Base(path), lines, words), scanner.Err()
}
