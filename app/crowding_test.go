package app_test

import (
	"crypto/tls"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func TestOldestIdleConnectionIsClosedFirst(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T, *wire){
		"kept alive": func(_ *testing.T, w *wire) { w.send(wireGet("/ping")).want(200, "pong") },
		"silent":     func(*testing.T, *wire) {},
		"trickling": func(t *testing.T, w *wire) {
			wireTrickle(t, w, wireGet("/"+strings.Repeat("x", 999)), 30*time.Millisecond)
		},
	} {
		wireBubble(t, name, func(t *testing.T) {
			a, log := wireApp(app.Config{MaxConnections: 4})
			client := apptest.Start(t, a)
			next := func() *wire { time.Sleep(time.Second); return wireMemory(t, client) }
			busy, reused, oldest := next().send(wireDeclare("/size", 2)+"a"), next(), next()
			prepare(t, oldest)
			younger := next()
			reused.send(wireGet("/ping")).want(200, "pong")

			newcomer, began := next(), time.Now()
			newcomer.send(wireGet("/ping")).want(200, "pong")
			oldest.wantClosed()
			wireWantElapsed(t, began, 0)
			busy.send("b").want(200, "2")
			for _, w := range []*wire{reused, younger, newcomer} {
				w.send(wireGet("/ping")).want(200, "pong")
			}
			if synctest.Wait(); len(log.lines("too many connections; closing idle and slow ones")) != 1 {
				t.Errorf("log: %s", log)
			}
		})
	}
}

func TestSlowClientIsClosedOnlyAfterIdleOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{MaxConnections: 2})
		client := apptest.Start(t, a)
		slow := wireMemory(t, client).send(wireDeclare("/size", 10_000)).sendEverySecond(t, 300)
		idle := wireMemory(t, client)
		time.Sleep(6500 * time.Millisecond)
		wireMemory(t, client).send(wireDeclare("/size", 2) + "a")
		idle.wantClosed()
		if synctest.Wait(); a.Stats().Requests != 2 {
			t.Fatalf("stats: %+v", a.Stats())
		}
		wireMemory(t, client).send(wireGet("/ping")).want(200, "pong")
		slow.want(408, "while the server was full")
	})
}

func TestBusyConnectionsAreLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{MaxConnections: 2})
		a.Get("/wait", func(c *app.Ctx) error {
			if err := loop.Sleep(c, time.Minute); err != nil {
				return err
			}
			return wirePong(c)
		})
		client := apptest.Start(t, a)
		var busy []*wire
		for range 4 {
			busy = append(busy, wireMemory(t, client).send(wireGet("/wait")))
			time.Sleep(10 * time.Second)
		}
		closes := func() bool {
			w := wireMemory(t, client)
			defer w.Close()
			return w.send(wireGet("/ping")).want(200, "pong").Get("Connection") == "close"
		}
		if !closes() {
			t.Error("a crowded server kept a connection alive")
		}
		for _, w := range busy {
			w.want(200, "pong")
			w.Close()
		}
		if synctest.Wait(); closes() {
			t.Error("keep-alive did not come back")
		}
	})
}

// One TLS record can be trickled for days without giving the server a request's first byte.
func TestIdleTimeoutCoversATrickledTLSRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, trust := wireCertificate(t)
		a, _ := wireApp(config)
		raw := wireMemory(t, apptest.Start(t, a))
		secure := wireOn(t, tls.Client(raw.Conn, trust), nil, time.Hour)
		secure.send(wireGet("/ping")).want(200, "pong")
		began := time.Now()
		wireTrickle(t, raw, "\x17\x03\x03\x10\x00"+strings.Repeat("x", 4000), 7*time.Second)
		secure.wantClosed()
		wireWantElapsed(t, began, a.Config().IdleTimeout)
	})
}
