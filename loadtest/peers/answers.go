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

func checkAnswers(ctx context.Context, url string, wanted []answer) error {
	for _, want := range wanted {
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
	status, mediaType, body, err := exchange(req)
	if err == nil && (status != http.StatusOK || answer{want.path, mediaType, body} != want) {
		err = fmt.Errorf("got %d %q %#.200q, want 200 %q %#q", status, mediaType, body, want.mediaType, want.body)
	}
	return err
}

// checkPost sends JSON, and wants a status and, unless it is empty, an answer.
func checkPost(ctx context.Context, url, body string, status int, want string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	gotStatus, _, got, err := exchange(req)
	if err == nil && (gotStatus != status || want != "" && got != want) {
		err = fmt.Errorf("POST %s: got %d %#.200q, want %d %#q", req.URL.Path, gotStatus, got, status, want)
	}
	return err
}

// exchange makes one request on a connection of its own, and drops a final newline from the answer.
func exchange(req *http.Request) (status int, mediaType, body string, err error) {
	req.Close = true
	res, err := (&http.Client{Timeout: requestTimeout}).Do(req)
	if err != nil {
		return 0, "", "", err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	mediaType, _, _ = strings.Cut(res.Header.Get("Content-Type"), ";")
	return res.StatusCode, mediaType, strings.TrimSuffix(string(data), "\n"), err
}

// getText returns the body of a 200.
func getText(ctx context.Context, url string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	status, _, body, err := exchange(req)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("GET %s: got %d %#.200q, want 200", req.URL.Path, status, body)
	}
	return body, err
}
