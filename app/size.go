package app

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Size is a number of bytes.
type Size int64

// Units of [Size].
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

var sizeUnits = map[string]Size{
	"": 1, "b": 1,
	"k": KiB, "kib": KiB, "kb": 1e3,
	"m": MiB, "mib": MiB, "mb": 1e6,
	"g": GiB, "gib": GiB, "gb": 1e9,
}

// String uses the largest unit that is exact.
func (s Size) String() string {
	for i, unit := range []Size{GiB, MiB, KiB} {
		if s != 0 && s%unit == 0 {
			return fmt.Sprintf("%d %ciB", s/unit, "GMK"[i])
		}
	}
	return fmt.Sprintf("%d bytes", int64(s))
}

// UnmarshalText reads a number with an optional unit, in any letter case: KiB, MiB and
// GiB, or K, M and G, for powers of 1,024; kB, MB and GB for powers of 1,000.
func (s *Size) UnmarshalText(text []byte) error {
	lower := strings.TrimSuffix(strings.ToLower(string(text)), "ytes")
	number := strings.TrimRight(lower, "kmgib")
	unit, known := sizeUnits[lower[len(number):]]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	bytes := n * float64(unit)
	// "4.096" is far more likely a thousands separator than a fraction of a byte.
	fraction := unit == 1 && strings.Contains(number, ".")
	if !known || err != nil || fraction || !(0 <= bytes && bytes < math.MaxInt64) {
		return fmt.Errorf("%q is not a size such as 65536, 512KiB or 4MiB", text)
	}
	*s = Size(bytes)
	return nil
}
