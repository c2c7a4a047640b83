//go:build !unix

package app

import "math"

func descriptorLimit() int { return math.MaxInt32 }
