package streaming

// DecodeOptions tunes [Decode] and [DecodeObject]. The zero value works.
type DecodeOptions struct {
	// Member says that in JSON the rows are under this member of a top-level object, whose other
	// members are skipped. It matches in any letter case. Other formats ignore it.
	Member string
	// MaxRow is the most bytes of UTF-8 in one row; a larger one fails with status 413. Zero means 1 MiB.
	MaxRow int

	Comma   rune // What separates CSV's fields. Zero means that it is detected.
	Decimal rune // CSV's decimal mark, '.' or ','. Zero means that it is detected.
}
