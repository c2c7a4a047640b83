package workers_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// The hash of "password" from the Argon2 reference implementation's tests.
const referenceHash = "$argon2id$v=19$m=256,t=2,p=1$c29tZXNhbHQ$nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4"

func verify(t *testing.T, password, hash string) (bool, error) {
	return await(t, func(c loop.Context) *loop.Promise[bool] { return workers.VerifyPassword(c, password, hash) })
}

func TestPasswords(t *testing.T) {
	long := strings.Repeat("pässword ", 20)
	hashes, err := await(t, func(c loop.Context) *loop.Promise[[]string] {
		return loop.All(c, workers.HashPassword(c, long), workers.HashPassword(c, long))
	})
	must(t, err)
	form := regexp.MustCompile(`^\$argon2id\$v=19\$m=19456,t=2,p=1\$[A-Za-z0-9+/]{22}\$[A-Za-z0-9+/]{43}$`)
	if !form.MatchString(hashes[0]) || hashes[0] == hashes[1] {
		t.Errorf("want two PHC strings with different salts, got %q", hashes)
	}
	for _, c := range []struct {
		password, hash string
		want           bool
	}{
		{long, hashes[0], true},
		{long + "x", hashes[0], false},
		{"password", referenceHash, true},
		{"password", referenceHash + "  \n", true},
		{"", referenceHash, false},
	} {
		if got, err := verify(t, c.password, c.hash); got != c.want || err != nil {
			t.Errorf("%q against %q: got %v, %v", c.password, c.hash, got, err)
		}
	}
}

func TestUnusableHashesAreRefused(t *testing.T) {
	const key = "nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4"
	for _, c := range []struct{ old, new, want string }{
		{referenceHash, "", "expected the form"},
		{referenceHash, "hunter2", "expected the form"},
		{"argon2id", "argon2i", "expected the form"},
		{"v=19", "v=16", "expected the form"},
		{"p=1", "p=1,hunter2", "expected a cost"},
		{"m=256", "m=99999999999", "expected a cost"},
		{"m=256", "m=4294967295", "out of range"},
		{"m=256", "m=0", "out of range"},
		{"t=2", "t=0", "out of range"},
		{"t=2", "t=1000000", "out of range"},
		{"p=1", "p=0", "out of range"},
		{"p=1", "p=256", "out of range"},
		{"c29tZXNhbHQ", "c2E", "the salt"},
		{key, "", "the key"},
		{key, key[:4], "the key"},
		{key, key + "$", "the key"},
	} {
		ok, err := verify(t, "password", strings.Replace(referenceHash, c.old, c.new, 1))
		wantErr(t, c.new, err, workers.ErrBadHash)
		if ok || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, %v; want %q", c.new, ok, err, c.want)
		}
	}
}
