package postgres_test

import (
	"net/url"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantDiscreetError(t *testing.T, url, want string) {
	t.Helper()
	_, err := postgres.Open(url)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("%s: got %v, want %s", url, err, want)
	}
}

func TestOpenRefusesABadURLWithoutQuotingIt(t *testing.T) {
	wantDiscreetError(t, " \n", "empty")
	// Were one of these accepted, it would find only an empty folder where its socket should be.
	host := "?host=" + url.QueryEscape(t.TempDir())
	for _, bad := range []string{
		"postgres://ada:hunter%zz@/app" + host,
		"postgres://ada:hunter/hunter@/app" + host,
		"postgres://ada:12/hunter@/app" + host,
		"postgres://ada:hunter@/app" + host + "&connect_timeout=soon",
		"host='" + t.TempDir() + "' password='hunter",
	} {
		wantDiscreetError(t, bad, "not valid")
	}
}

func TestOpenReportsARefusalWithoutThePassword(t *testing.T) {
	u, err := url.Parse(sqltest.PostgresURL(t))
	if err != nil {
		t.Fatal(err)
	}
	u.User = url.UserPassword("no_such_role", "hunter@/2")
	wantDiscreetError(t, u.String(), "no_such_role")
}

func TestOpenBoundsThePool(t *testing.T) {
	if n := sqltest.Postgres(t).Stats().MaxOpenConnections; n != 20 {
		t.Errorf("the limit is %d connections", n)
	}
}
