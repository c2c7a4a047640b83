package sqlite

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// compareInstants returns query with each comparison that has a time argument as one side made to
// hold for all spellings of that time. The result depends only on query and on which arguments are
// times, takes the same arguments, and can use the same indexes.
func compareInstants(query string, args []driver.NamedValue) string {
	if !slices.ContainsFunc(args, isTime) {
		return query
	}
	tokens, _ := parse(query, 0)
	(&placeholders{args: args, named: map[string]bool{}}).mark(tokens)
	if tokens = foldWrapped(tokens); !rewrite(tokens) {
		return query
	}
	return join(tokens...)
}

func isTime(arg driver.NamedValue) bool {
	_, ok := arg.Value.(time.Time)
	return ok
}

// placeholders numbers a statement's placeholders as SQLite does.
type placeholders struct {
	args    []driver.NamedValue
	named   map[string]bool
	highest int
}

// mark finds the placeholders of times, and gives each ? its number, so that it can be repeated.
func (p *placeholders) mark(tokens []token) {
	for i := range tokens {
		switch t := &tokens[i]; t.text[0] {
		case '(':
			p.mark(t.inner)
		case ';':
			p.highest = 0
			clear(p.named)
		case '?', '$', ':', '@':
			if t.text == "?" {
				t.text += strconv.Itoa(p.highest + 1)
			}
			n, err := strconv.Atoi(t.text[1:])
			if t.text[0] == '?' {
				p.highest = max(p.highest, n)
			} else if !p.named[t.text] {
				p.highest++
				p.named[t.text] = true
			}
			if err != nil {
				n = 1 + slices.IndexFunc(p.args, func(arg driver.NamedValue) bool { return arg.Name == t.text[1:] })
			}
			t.time = 1 <= n && n <= len(p.args) && isTime(p.args[n-1])
		}
	}
}

// foldWrapped makes one token of each operand whose value is just a time argument: ($1), and
// coalesce($1, x), by which a query makes a filter optional. A time is never null.
func foldWrapped(tokens []token) []token {
	folded := make([]token, 0, len(tokens))
	for i, t := range tokens {
		t.inner = foldWrapped(t.inner)
		switch last := len(folded) - 1; {
		case len(t.inner) == 0 || !t.inner[0].time:
		case is(tokens, i-1, "coalesce", "ifnull") && is(t.inner, 1, ","):
			t = token{space: folded[last].space, text: folded[last].text + join(t), time: true}
			folded = folded[:last]
		case is(t.inner, 1, ")") && (i == 0 || is(tokens, i-1, beforeOperand...)):
			t = token{text: join(t), time: true}
		}
		folded = append(folded, t)
	}
	return folded
}

var (
	// beforeOperand are words after which parentheses hold an operand, and not a list or a call's arguments.
	beforeOperand = []string{"=", "==", "<>", "!=", "<", "<=", ">", ">=", "is", "not", "between", "and", "or", "where", "on", "having", "when"}

	orderings = []string{"<", "<=", ">", ">="}
	// tighter are the operators that take an operand from a comparison.
	tighter = []string{"||", "->", "->>", "*", "/", "%", "+", "-", "&", "|", "~", "<<", ">>", "collate", "escape", "."}
)

// rewrite changes the comparisons in tokens, and reports whether it found any.
func rewrite(tokens []token) (changed bool) {
	for _, t := range tokens {
		changed = rewrite(t.inner) || changed
	}
	assigning := false // in the set clause of an update
	between := false   // the next "and" belongs to a between
	for i := range tokens {
		switch {
		case is(tokens, i, "set"):
			assigning = true
		case is(tokens, i, "where", "from", "returning", ";") && !is(tokens, i-1, "distinct"):
			assigning = false
		case is(tokens, i, "=", "==") && assigning && is(tokens, i-2, "set", ","):
		case is(tokens, i, "between"):
			between = !timeBetween(tokens, i)
			changed = !between || bound(tokens, i+1, firstSpelling) || changed
		case is(tokens, i, "and") && between:
			between = false
			changed = bound(tokens, i+1, lastSpelling) || changed
		case is(tokens, i, "in") && is(tokens, i+1, "("):
			changed = inList(tokens[i+1].inner) || changed
		case is(tokens, i, "=", "==", "<>", "!=", "is"):
			changed = rowValues(tokens, i) || equality(tokens, i) || changed
		case is(tokens, i, orderings...):
			left, right := lastSpelling, firstSpelling
			if is(tokens, i, "<=", ">") {
				left, right = right, left
			}
			changed = rowValues(tokens, i) || changed
			changed = bound(tokens, i-1, left) || changed
			changed = bound(tokens, i+1, right) || changed
		}
	}
	return changed
}

// timeAt reports whether tokens[i] is a time argument, and a whole operand.
func timeAt(tokens []token, i int) bool {
	return 0 <= i && i < len(tokens) && tokens[i].time && !is(tokens, i-1, tighter...) && !is(tokens, i+1, tighter...)
}

// operandEnd returns the end of the column, call or parentheses at i, or 0 if the operand is more than that.
func operandEnd(tokens []token, i int) int {
	if i >= len(tokens) || is(tokens, i, tighter...) || is(tokens, i, "case", "not", "null", "true", "false") {
		return 0
	}
	for is(tokens, i+1, ".") {
		i += 2
	}
	if is(tokens, i+1, "(") {
		i++
	}
	if i >= len(tokens) || is(tokens, i+1, tighter...) || is(tokens, i+1, orderings...) || is(tokens, i+1, "over", "filter") {
		return 0
	}
	return i + 1
}

// replace puts sql in the place of tokens.
func replace(tokens []token, sql string) {
	clear(tokens)
	tokens[0].text = " " + sql + " "
}

// bound puts the first or the last spelling in the place of a time argument.
func bound(tokens []token, i, index int) bool {
	if !timeAt(tokens, i) {
		return false
	}
	replace(tokens[i:i+1], spelling(tokens[i], index))
	return true
}

// inList handles x in ($1, $2).
func inList(items []token) (changed bool) {
	if is(items, 0, "select", "with", "values") {
		return false
	}
	for i, item := range items {
		if item.time && (i == 0 || is(items, i-1, ",")) && is(items, i+1, ",", ")") {
			items[i].text, changed = spellings(item), true
		}
	}
	return changed
}

// equality handles x = $1 and $1 = x, with the operator at i, and likewise <> and is.
func equality(tokens []token, i int) bool {
	right, test := i+1, " in (%s)"
	if is(tokens, i, "is") {
		negated := is(tokens, right, "not")
		if negated {
			right++
		}
		if is(tokens, right, "distinct") {
			negated, right = !negated, right+2
		}
		if test += " is true"; negated {
			test = " in (%s) is not true"
		}
	} else if is(tokens, i, "<>", "!=") {
		test = " not in (%s)"
	}
	if timeAt(tokens, right) && !is(tokens, right+1, orderings...) {
		replace(tokens[i:right+1], fmt.Sprintf(test, spellings(tokens[right])))
		return true
	}
	if end := operandEnd(tokens, right); end > 0 && timeAt(tokens, i-1) {
		replace(tokens[i-1:end], join(tokens[right:end]...)+fmt.Sprintf(test, spellings(tokens[i-1])))
		return true
	}
	return false
}

// timeBetween handles $1 between x and y, with the between at i.
func timeBetween(tokens []token, i int) bool {
	arg, not := i-1, ""
	if is(tokens, arg, "not") {
		arg, not = arg-1, "not"
	}
	and := operandEnd(tokens, i+1)
	end := operandEnd(tokens, and+1)
	if !timeAt(tokens, arg) || and == 0 || end == 0 || !is(tokens, and, "and") {
		return false
	}
	sql := fmt.Sprintf("(%s (%s <= %s and %s >= %s))", not, join(tokens[i+1:and]...), spelling(tokens[arg], lastSpelling),
		join(tokens[and+1:end]...), spelling(tokens[arg], firstSpelling))
	replace(tokens[arg:end], sql)
	return true
}

// rowValues handles (x, id) > ($1, $2), with the operator at i. It compares twice: exactly, with
// x in the argument's spelling if it is that instant, and then loosely, which an index can do.
func rowValues(tokens []token, i int) bool {
	if !is(tokens, i-1, "(") || !is(tokens, i+1, "(") {
		return false
	}
	columns, args, operator := elements(tokens[i-1].inner), elements(tokens[i+1].inner), tokens[i].text
	if len(columns) < 2 || len(columns) != len(args) {
		return false
	}
	var exact, loose []string
	found := false
	for j, arg := range args {
		column, value := join(columns[j]...), join(arg...)
		test := fmt.Sprintf("(%s) = (%s)", column, value)
		if len(arg) == 1 && arg[0].time {
			found, test = true, fmt.Sprintf("(%s) in (%s)", column, spellings(arg[0]))
			column = fmt.Sprintf("iif(%s, %s, %s)", test, value, column)
			if value = spelling(arg[0], firstSpelling); operator[0] == '<' {
				value = spelling(arg[0], lastSpelling)
			}
		}
		if is(tokens, i, "=", "==") {
			value = test
		}
		exact, loose = append(exact, column), append(loose, value)
	}
	if !found {
		return false
	}
	sql := fmt.Sprintf("(%s) %s %s", strings.Join(exact, ","), operator, join(tokens[i+1]))
	if is(tokens, i, orderings...) {
		sql += fmt.Sprintf(" and %s %s (%s)", join(tokens[i-1]), operator, strings.Join(loose, ","))
	} else if is(tokens, i, "=", "==") {
		sql = strings.Join(loose, " and ")
	}
	replace(tokens[i-1:i+2], "("+sql+")")
	return true
}

// elements splits what parentheses hold at its commas. A subquery has none.
func elements(inner []token) (all [][]token) {
	if is(inner, 0, "select", "with", "values") {
		return nil
	}
	start := 0
	for i := range inner {
		if is(inner, i, ",", ")") {
			all, start = append(all, inner[start:i]), i+1
		}
	}
	return all
}
