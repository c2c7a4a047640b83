package api

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// patternRule carries a pattern tag. Its parameter is in hex, since a comma or a bar would end it.
const patternRule = "patterntag"

// A pattern is a pattern tag. JSON Schema reads one as JavaScript does with the u flag.
type pattern struct {
	*regexp.Regexp        // it matches what JavaScript would
	text           string // for clients, in the syntax that Go and JavaScript share
}

const (
	jsSpace    = `\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	jsNonSpace = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}` +
		`\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
	jsDot = `[^\n\r\x{2028}\x{2029}]`

	escapeSyntax = `\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]+|\\.`
	countSyntax  = `\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\}`
	memberSyntax = `\[:\^?[a-z]+:\]|` + escapeSyntax
)

// These split a pattern that Go has compiled.
var (
	patternToken = regexp.MustCompile(`(?s)\[\^?\]?(?:` + memberSyntax + `|[^\]])*\]|\(\?[^:)>]*[:)>]|` + escapeSyntax + `|` + countSyntax + `|.`)
	classToken   = regexp.MustCompile(`(?s)` + memberSyntax + `|.`)

	isRepeat     = regexp.MustCompile(`^([*+?]|` + countSyntax + `)$`).MatchString
	isAssertion  = regexp.MustCompile(`^([$^]|\\[bB])$`).MatchString
	isSet        = regexp.MustCompile(`^\\[dDsSwWpP]`).MatchString
	sharedEscape = regexp.MustCompile(`^\\([dDsSwWbBfnrtv^$\\.*+?()[\]{}|/]|x[[:xdigit:]]{2})$`).MatchString
)

func compilePattern(source string) (*pattern, error) {
	if _, err := regexp.Compile(source); err != nil {
		return nil, fmt.Errorf("its pattern: %w", err)
	}
	var w patternWriter
	previous := ""
	for _, token := range patternToken.FindAllString(source, -1) {
		if isRepeat(token) && isAssertion(previous) {
			w.refuse(previous + token)
		}
		w.token(token)
		previous = token
	}
	if w.err != nil {
		return nil, w.err
	}
	compiled, err := regexp.Compile(w.run)
	return &pattern{compiled, w.text}, err
}

// A patternWriter writes a pattern twice: for clients, and for Go to run.
type patternWriter struct {
	text, run string
	err       error
}

func (w *patternWriter) write(text, run string) { w.text, w.run = w.text+text, w.run+run }
func (w *patternWriter) keep(text string)       { w.write(text, text) }

func (w *patternWriter) refuse(part string) {
	remedy := "write it as JavaScript would"
	if isSet(part) {
		remedy = `use a category such as \p{L} or a range such as [α-ω], or check it with api.Rule`
	}
	if w.err == nil {
		w.err = fmt.Errorf("its pattern has %s, which JSON Schema reads differently; %s", part, remedy)
	}
}

func (w *patternWriter) token(token string) {
	switch {
	case token == ".":
		w.write(token, jsDot)
	case token == `\s`:
		w.write(token, "["+jsSpace+"]")
	case token == `\S`:
		w.write(token, "["+jsNonSpace+"]")
	case token == "{", token == "}", token == "]":
		w.keep(`\` + token)
	case token[0] == '\\':
		w.escape(token)
	case token[0] == '[':
		w.class(token[1 : len(token)-1])
	case token[0] == '(' && strings.HasSuffix(token, ">"): // the two allow different names
		w.keep("(")
	case token[0] == '(' && token != "(" && token != "(?:":
		w.refuse(token)
	default:
		w.keep(token)
	}
}

func (w *patternWriter) escape(token string) {
	_, isCategory := unicode.Categories[strings.Trim(token[2:], "{}")]
	switch {
	case token == `\0`:
		w.keep(`\x00`) // JavaScript refuses a digit after it
	case sharedEscape(token), isSet(token) && token[2] == '{' && isCategory:
		w.keep(token)
	case len(token) == 2 && !unicode.IsLetter(rune(token[1])) && !unicode.IsDigit(rune(token[1])):
		w.keep(token[1:]) // JavaScript refuses a backslash that is not needed
	default:
		w.refuse(token)
	}
}

func (w *patternWriter) class(members string) {
	w.keep("[")
	if rest, negated := strings.CutPrefix(members, "^"); negated {
		w.keep("^")
		members = rest
	}
	tokens := classToken.FindAllString(members, -1)
	for i, token := range tokens {
		switch {
		case token == `\s`:
			w.write(token, jsSpace)
		case token == `\S`:
			w.write(token, jsNonSpace)
		case token == "]", token == `\-`, token == "-" && 0 < i && i < len(tokens)-1 && (isSet(tokens[i-1]) || isSet(tokens[i+1])):
			w.keep(`\` + token[len(token)-1:])
		case token == `\:`:
			w.keep(`\x3a`) // after a bracket, Go would take a bare one for the start of [:alpha:]
		case token[0] == '\\':
			w.escape(token)
		case strings.HasPrefix(token, "[:"):
			w.refuse(token)
		default:
			w.keep(token)
		}
	}
	w.keep("]")
}
