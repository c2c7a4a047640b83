package sqlite

import (
	"slices"
	"strings"
)

// A token is a word, a literal, a placeholder, an operator, or a pair of parentheses with their contents.
type token struct {
	space string  // the white space and comments before it
	text  string  // "(" for parentheses
	inner []token // what parentheses hold, up to and including the ")"
	time  bool    // it is the placeholder of a time.Time
}

// maxNesting is deeper than SQLite allows.
const maxNesting = 3000

// parse splits SQL into tokens, and drops the space after the last one. It accepts any text: finding
// mistakes is SQLite's job.
func parse(sql string, depth int) (tokens []token, rest string) {
	for {
		start := spaceLength(sql)
		if start == len(sql) {
			return tokens, ""
		}
		end := start + tokenLength(sql[start:])
		t := token{space: sql[:start], text: sql[start:end]}
		if sql = sql[end:]; t.text == "(" && depth < maxNesting {
			t.inner, sql = parse(sql, depth+1)
		}
		if tokens = append(tokens, t); t.text == ")" && depth > 0 {
			return tokens, sql
		}
	}
}

const spaces = " \t\r\n\f"

func spaceLength(sql string) (n int) {
	for {
		n = len(sql) - len(strings.TrimLeft(sql[n:], spaces))
		switch {
		case strings.HasPrefix(sql[n:], "--"):
			n = after(sql, n+2, "\n")
		case strings.HasPrefix(sql[n:], "/*"):
			n = after(sql, n+2, "*/")
		default:
			return n
		}
	}
}

func tokenLength(sql string) int {
	switch c := sql[0]; {
	case c == '\'' || c == '"' || c == '`':
		n := 0
		for n < len(sql) && sql[n] == c { // a doubled quote goes on
			n = after(sql, n+1, sql[:1])
		}
		return n
	case c == '[':
		return after(sql, 1, "]")
	case inWord(c) || c == '?' || c == ':' || c == '@':
		n := 1
		for n < len(sql) && inWord(sql[n]) {
			n++
		}
		return n
	}
	for _, operator := range [...]string{"->>", "->", "<=", ">=", "<>", "!=", "==", "<<", ">>", "||"} {
		if strings.HasPrefix(sql, operator) {
			return len(operator)
		}
	}
	return 1
}

func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// after returns the index past the first end in sql[from:], or else the length of sql.
func after(sql string, from int, end string) int {
	_, rest, _ := strings.Cut(sql[from:], end)
	return len(sql) - len(rest)
}

// is reports whether tokens has one of words at index i.
func is(tokens []token, i int, words ...string) bool {
	return 0 <= i && i < len(tokens) && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(tokens[i].text, word) })
}

// join is the reverse of parse.
func join(tokens ...token) string {
	var sql strings.Builder
	for _, t := range tokens {
		sql.WriteString(t.space)
		sql.WriteString(t.text)
		sql.WriteString(join(t.inner...))
	}
	return sql.String()
}

// startsWith reports whether the first word of sql is one of words.
func startsWith(sql string, words ...string) bool {
	sql = sql[spaceLength(sql):]
	return sql != "" && is([]token{{text: sql[:tokenLength(sql)]}}, 0, words...)
}

// isScript reports whether anything follows a semicolon in sql.
func isScript(sql string) bool {
	if !strings.Contains(sql, ";") {
		return false
	}
	for ended := false; ; sql = sql[tokenLength(sql):] {
		if sql = sql[spaceLength(sql):]; sql == "" || ended {
			return sql != ""
		}
		ended = sql[0] == ';'
	}
}

// countsRows reports whether the last statement in sql is an insert, an update or a delete.
func countsRows(sql string) bool {
	if !isScript(sql) && !startsWith(sql, "with") {
		return startsWith(sql, "insert", "replace", "update", "delete")
	}
	tokens, _ := parse(sql, 0)
	verb := 0
	for i := range tokens {
		if is(tokens, i-1, ";") && !is(tokens, i, ";") {
			verb = i
		}
	}
	if is(tokens, verb, "with") {
		for verb < len(tokens) && !is(tokens, verb, "select", "values", "insert", "replace", "update", "delete") {
			verb++
		}
	}
	return is(tokens, verb, "insert", "replace", "update", "delete")
}
