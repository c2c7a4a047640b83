package streaming

import (
	"path"
	"strings"
	"unicode"
)

// safeName makes a name that any system can store, and that reads as what it is.
func safeName(name, extension string) string {
	const longest = 200 // bytes; file systems allow 255
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`"*:<>?|%`, r) {
			return '_'
		}
		return r
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.Trim(name, ". ")
	if own := path.Ext(name); own != "" && len(own) <= 10 && !strings.Contains(own, " ") {
		name, extension = strings.TrimSuffix(name, own), own
	}
	if name == "" {
		name = "download"
	}
	return strings.ToValidUTF8(name[:min(len(name), longest)], "") + extension
}
