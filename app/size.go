package app

import (
	"fmt"
	"math/big"
	"regexp"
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
	"": 1, "b": 1, "byte": 1, "bytes": 1,
	"k": KiB, "ki": KiB, "kib": KiB, "kb": 1e3,
	"m": MiB, "mi": MiB, "mib": MiB, "mb": 1e6,
	"g": GiB, "gi": GiB, "gib": GiB, "gb": 1e9,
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

var sizeSyntax = regexp.MustCompile(`^\s*(\d{1,19}(?:\.\d{1,19})?)\s*([a-z]*)\s*$`)

// UnmarshalText reads a number with an optional unit, in any letter case: KiB, MiB and
// GiB, or K, M and G, for powers of 1,024; kB, MB and GB for powers of 1,000.
func (s *Size) UnmarshalText(text []byte) error {
	if m := sizeSyntax.FindStringSubmatch(strings.ToLower(string(text))); m != nil {
		number, unit := m[1], sizeUnits[m[2]]
		exact, _ := new(big.Rat).SetString(number)
		exact.Mul(exact, big.NewRat(int64(unit), 1))
		bytes := new(big.Int).Quo(exact.Num(), exact.Denom())
		switch {
		case unit == 0 || !bytes.IsInt64():
		case unit == 1 && strings.Contains(number, "."): // "4.096" likely has a thousands separator
		case bytes.Sign() != exact.Sign(): // less than a byte, and zero would select a default
		default:
			*s = Size(bytes.Int64())
			return nil
		}
	}
	return fmt.Errorf("%q is not a size such as 65536, 512KiB or 4MiB", text)
}
