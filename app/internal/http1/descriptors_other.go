//go:build !unix

package http1

import "math"

func descriptorLimit() int { return math.MaxInt32 }
