package server

import "embed"

// Source holds the files that a stall report can name, for the demo to quote.
//
//go:embed heavy.go work.go
var Source embed.FS
