package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const keyAnswer = `{"key":"669cfe52482116fda1aa2cbe409b2f56c8e4563752b7a28f6eaab614ee005178"}`

// An answer is what every server must say, apart from a final newline.
type answer struct{ path, mediaType, body string }

var answers = []answer{
	{"/ping", "text/plain", "pong"},
	{"/json", "application/json", `{"message":"Hello, World!"}`},
	{"/blocking/crypto", "application/json", keyAnswer},
	{"/nonblocking/crypto", "application/json", keyAnswer},
}

func checkAnswers(ctx context.Context, url string) error {
	for _, want := range answers {
		if err := want.check(ctx, url); err != nil {
			return fmt.Errorf("GET %s: %w", want.path, err)
		}
	}
	return nil
}

func (want answer) check(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+want.path, nil)
	if err != nil {
		return err
	}
	req.Close = true
	res, err := (&http.Client{Timeout: requestTimeout}).Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return err
	}
	mediaType, _, _ := strings.Cut(res.Header.Get("Content-Type"), ";")
	got := answer{want.path, mediaType, strings.TrimSuffix(string(body), "\n")}
	if res.StatusCode != http.StatusOK || got != want {
		return fmt.Errorf("got %d %q %#.200q, want 200 %q %#q", res.StatusCode, got.mediaType, got.body, want.mediaType, want.body)
	}
	return nil
}
