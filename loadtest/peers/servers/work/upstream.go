package work

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// client can keep a connection for every caller of the largest load.
var client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 10_000}}

// Get fetches url with net/http, and blocks until it has the whole body of a 200.
func Get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	res, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the upstream answered %d", res.StatusCode)
	}
	return io.ReadAll(res.Body)
}
