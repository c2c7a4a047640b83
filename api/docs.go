package api

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

var (
	//go:embed page/docs.html
	pageHTML string
	//go:embed page/docs.css
	pageStyle string
	//go:embed page/docs.js
	pageScript string
)

// published is what is made once, as the app starts.
type published struct {
	document, page []byte
	policy         string
}

func (r *Router) serveDocs(a *app.App) {
	var made published
	if r.info.DocumentPath != "-" {
		a.Get(r.info.DocumentPath, func(c *app.Ctx) error { return c.Bytes(http.StatusOK, jsonType, made.document) })
	}
	if r.info.DocsPath != "-" {
		a.Get(r.info.DocsPath, func(c *app.Ctx) error {
			c.SetHeader("Content-Security-Policy", made.policy)
			return c.Bytes(http.StatusOK, "text/html; charset=utf-8", made.page)
		})
	}
	a.OnStart(func(t *loop.Task) (err error) {
		made, err = workers.CPU(t, func(context.Context) (published, error) { return r.publish() }).Await(t)
		return err
	})
}

func (r *Router) publish() (published, error) {
	document, err := r.Document()
	if err != nil {
		return published{}, err
	}
	// A browser hashes these after it has turned a Windows checkout's line endings into its own.
	style, script := strings.ReplaceAll(pageStyle, "\r", ""), strings.ReplaceAll(pageScript, "\r", "")
	page := strings.NewReplacer(
		"{{title}}", html.EscapeString(r.info.Title),
		"{{docs}}", html.EscapeString(r.info.DocsPath),
		"{{link}}", html.EscapeString(r.info.DocumentPath),
		"{{document}}", string(document), // in which package json has escaped every "<"
		"{{style}}", style,
		"{{script}}", script,
	).Replace(pageHTML)
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'", hashSource(script), hashSource(style))
	return published{document, []byte(page), policy}, nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
