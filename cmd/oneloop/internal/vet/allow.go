package vet

import (
	"go/ast"
	"go/token"
	"regexp"
	"strings"

	"golang.org/x/tools/go/analysis"
)

var allowPattern = regexp.MustCompile(`^// ?oneloop:allow(?:\s+(.*))?$`)

// An allow is a comment that silences one finding: on its own line if that has code, and
// otherwise on the line after its block of comments.
type allow struct {
	pos    token.Pos
	target line
	reason string
	used   bool
}

func (g *graph) readComments(file *ast.File) {
	hasCode := map[line]bool{}
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.Comment, *ast.CommentGroup, *ast.File:
		default:
			hasCode[g.line(n.Pos())], hasCode[g.line(n.End())] = true, true
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			match := allowPattern.FindStringSubmatch(comment.Text)
			if match == nil {
				continue
			}
			target := g.line(comment.Pos())
			if !hasCode[target] {
				target.number = g.line(group.End()).number + 1
			}
			reason, _, _ := strings.Cut(" "+match[1], " // ") // a further comment is no reason
			g.allows = append(g.allows, &allow{pos: comment.Pos(), target: target, reason: strings.TrimSpace(reason)})
		}
	}
}

// allowAt returns the first comment for the line of pos, or nil. In a helper it answers for one
// blocking call, whoever calls the helper.
func (g *graph) allowAt(pos token.Pos) *allow {
	for _, a := range g.allows {
		if a.reason != "" && a.target == g.line(pos) {
			return a
		}
	}
	return nil
}

// silence uses up a comment for a finding at pos, if there is one.
func (g *graph) silence(pos token.Pos) bool {
	for _, a := range g.allows {
		if !a.used && a.reason != "" && a.target == g.line(pos) {
			a.used = true
			return true
		}
	}
	return false
}

func (g *graph) faultyComments() (faults []analysis.Diagnostic) {
	for _, a := range g.allows {
		message := "//oneloop:allow silences nothing; fix: delete it, or move it to the line of the finding"
		if a.reason == "" {
			message = "//oneloop:allow has no reason; fix: say after it why the code is right"
		}
		if !a.used {
			faults = append(faults, analysis.Diagnostic{Pos: a.pos, Category: "allow", Message: message})
		}
	}
	return faults
}
