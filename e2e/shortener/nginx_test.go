//go:build unix

package shortener_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/oneloop-go/oneloop/workers/sqltest"
)

// startNginx runs the shipped configuration with other ports and its files in a temporary folder.
func startNginx(t *testing.T, replicas [2]replica) (addr string) {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			t.Skip("nginx is not installed")
		}
	}
	// nginx inherits this socket, so nobody else can take the port, and early clients wait in its queue.
	ln, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer ln.Close()
	socket, err := ln.File()
	must(t, err)
	defer socket.Close()

	dir, err := os.MkdirTemp("", "nginx-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755)) // under root, its workers run as nobody
	files := "http {"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		files += fmt.Sprintf(" %s_temp_path %s;", kind, kind)
	}
	shipped, err := os.ReadFile(filepath.Join(source, "nginx.conf"))
	must(t, err)
	config := string(shipped)
	for old, replacement := range map[string]string{
		"listen 8080;":           "listen " + ln.Addr().String() + ";",
		"server 127.0.0.1:8081 ": "server " + replicas[0].addr + " ",
		"server 127.0.0.1:8082 ": "server " + replicas[1].addr + " ",
		"http {":                 files,
	} {
		if strings.Count(config, old) != 1 {
			t.Fatalf("nginx.conf must have %q once", old)
		}
		config = strings.Replace(config, old, replacement, 1)
	}
	path := filepath.Join(dir, "nginx.conf")
	must(t, os.WriteFile(path, []byte(config), 0o600))

	cmd := exec.CommandContext(t.Context(), program, "-p", dir, "-c", path, "-e", "stderr", "-g", "daemon off; pid nginx.pid;")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it ends its workers
	var log strings.Builder
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{"NGINX=3;"}, []*os.File{socket}, &log
	must(t, cmd.Start())
	must(t, syscall.SetNonblock(int(socket.Fd()), true)) // handing it over has made it blocking
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the test's end has stopped it
			t.Logf("nginx logged:\n%.4000s", log.String())
		}
	})
	return ln.Addr().String()
}

func TestNginxStreamsUploadsAndHidesWhatItShould(t *testing.T) {
	process := startReplica(t, "127.0.0.1:0", "SQLITE_PATH="+filepath.Join(t.TempDir(), "links.db"), "TRUSTED_PROXIES=127.0.0.1")
	client := newRemote(t, startNginx(t, [2]replica{process, process}))
	client.logIn(t)
	must(t, client.call("GET", "/metrics", nil, 404, nil))
	post := func(path string, body io.Reader, header, value string) (status int) {
		req, err := http.NewRequest(http.MethodPost, client.base+path, body)
		must(t, err)
		req.Header.Set("Authorization", "Bearer "+client.token)
		req.Header.Set(header, value)
		res, err := client.Do(req)
		must(t, err)
		defer res.Body.Close()
		return res.StatusCode
	}

	endless, sender := io.Pipe()
	defer sender.Close()
	upload := io.MultiReader(strings.NewReader(`{"url":"nonsense"}`+"\n"), endless)
	if status := post("/import", upload, "Content-Type", "application/x-ndjson"); status != 422 {
		t.Errorf("a bad row in an unfinished upload got %d", status)
	}
	for i := 1; post("/login", nil, "X-Forwarded-For", fmt.Sprint("192.0.2.", i)) != 429; i++ {
		if i == 20 {
			t.Fatal("a client that claims other addresses has no rate limit")
		}
	}
}

func TestNginxPassesOnTheLongestRedirect(t *testing.T) {
	process := startReplica(t, "127.0.0.1:0", "SQLITE_PATH="+filepath.Join(t.TempDir(), "links.db"), "TRUSTED_PROXIES=127.0.0.1")
	client := newRemote(t, startNginx(t, [2]replica{process, process}))
	client.logIn(t)
	const site = "http://a.b/"
	for _, path := range []string{strings.Repeat("日", 450), strings.Repeat("😀", 2048-len(site))} {
		var link Link
		must(t, client.call("POST", "/links", Link{URL: site + path}, 201, &link))
		res, err := client.Get(client.base + "/" + link.Code)
		must(t, err)
		res.Body.Close()
		if got := res.Header.Get("Location"); res.StatusCode != http.StatusFound || got != site+url.PathEscape(path) {
			t.Errorf("a path of %d bytes got %d, to %.40s", len(path), res.StatusCode, got)
		}
	}
	must(t, client.call("POST", "/links", Link{URL: site + strings.Repeat("😀", 2049-len(site))}, 422, nil))
}

func TestRollingRestartBehindNginx(t *testing.T) {
	env := []string{"DATABASE_URL=" + sqltest.PostgresURL(t), "TRUSTED_PROXIES=127.0.0.1"}
	replicas := [2]replica{startReplica(t, "127.0.0.1:0", env...), startReplica(t, "127.0.0.1:0", env...)}
	client := newRemote(t, startNginx(t, replicas))
	client.logIn(t)

	// Events come through as they happen, whichever replica makes them.
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, client.base+"/events", nil)
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+client.token)
	res, err := client.Do(req)
	must(t, err)
	defer res.Body.Close()
	feed := bufio.NewScanner(res.Body)
	written := map[string]Link{}
	for _, code := range []string{"one", "two"} {
		written[code] = Link{Code: code, URL: "https://example.com"}
		must(t, client.call("POST", "/links", written[code], 201, nil))
		for !strings.HasSuffix(feed.Text(), `{"code":"`+code+`"}`) {
			if !feed.Scan() {
				t.Fatalf("the feed ended before the event for %s: %v", code, feed.Err())
			}
		}
	}

	// Each round makes a link, follows it, changes it and reads it back.
	round := func() (link Link, err error) {
		if err := client.call("POST", "/links", Link{URL: "https://example.com/old"}, 201, &link); err != nil {
			return link, err
		}
		var read Link
		link.URL, link.Clicks = "https://example.com/"+link.Code, 2
		err = errors.Join(
			client.call("GET", "/"+link.Code, nil, 302, nil),
			client.call("PUT", "/links/"+link.Code, Link{URL: link.URL}, 200, nil),
			client.call("GET", "/"+link.Code, nil, 302, nil),
			client.call("GET", "/links/"+link.Code, nil, 200, &read))
		if err == nil && read.URL != link.URL {
			err = fmt.Errorf("wrote %v, and read %v", link, read)
		}
		return link, err
	}
	const clients, maxRounds = 4, 10_000
	load, stopLoad := context.WithCancel(t.Context())
	rounds := make(chan Link, clients*maxRounds)
	var running sync.WaitGroup
	defer running.Wait()
	defer stopLoad()
	for range clients {
		running.Go(func() {
			defer stopLoad()
			for i := 0; i < maxRounds && load.Err() == nil; i++ {
				link, err := round()
				if err != nil {
					t.Error(err)
					return
				}
				rounds <- link
			}
		})
	}
	awaitRounds := func() {
		t.Helper()
		for range len(rounds) + 20 {
			select {
			case link := <-rounds:
				written[link.Code] = link
			case <-load.Done():
				t.Fatal("the load ended before the restarts did")
			}
		}
	}

	for i := range replicas {
		awaitRounds()
		replicas[i].stop()
		awaitRounds()
		replicas[i] = startReplica(t, replicas[i].addr, env...)
		must(t, newRemote(t, replicas[i].addr).call("GET", "/readyz", nil, 200, nil))
	}
	awaitRounds()
	stopLoad()
	running.Wait()
	close(rounds)
	for link := range rounds {
		written[link.Code] = link
	}

	replicas[0].stop()
	replicas[1].stop()
	last := startReplica(t, replicas[0].addr, env...)
	var export []Link
	must(t, client.call("GET", "/export", nil, 200, &export))
	last.stop()
	stored := map[string]Link{}
	for _, link := range export {
		if stored[link.Code] = link; link != written[link.Code] {
			t.Errorf("stored %v, but wrote %v", link, written[link.Code])
		}
	}
	if !maps.Equal(stored, written) {
		t.Errorf("stored %d links, and wrote %d", len(stored), len(written))
	}
	t.Logf("%d links", len(written))
}
