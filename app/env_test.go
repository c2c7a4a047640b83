package app_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

// setOnlyVariables takes names without their prefix, and blanks every other setting.
func setOnlyVariables(t *testing.T, values map[string]string) {
	for field := range reflect.TypeFor[app.Config]().Fields() {
		if name := field.Tag.Get("env"); name != "" {
			t.Setenv("ONELOOP_"+name, values[name])
		}
	}
}

func TestEnvSetsEveryField(t *testing.T) {
	clean := map[string]string{
		"ADDR": "[::1]:9000", "TLS_CERT": "my cert.pem", "TLS_KEY": "key.pem",
		"MAX_BODY": "3GiB", "MAX_HEADER": "32k", "MAX_BUFFERED": "1 GB", "MAX_REQUESTS": "5", "MAX_STREAMS": "6",
		"MAX_UNSENT": "2MiB", "MAX_CONNECTIONS": "10",
		"READ_TIMEOUT": "1s", "WRITE_TIMEOUT": "2s", "IDLE_TIMEOUT": "1h30m",
		"SHUTDOWN_DELAY": "4s", "SHUTDOWN_TIMEOUT": "5s", "STALL_THRESHOLD": "6ms",
		"CPU_WORKERS": "7", "IO_WORKERS": "8", "JOB_BACKLOG": "9", "NO_TUNING": "True",
		"LOG_LEVEL": "WARN", "LOG_FORMAT": "text",
	}
	want := app.Config{
		Addr: "[::1]:9000", TLSCert: "my cert.pem", TLSKey: "key.pem",
		MaxBody: 3 * app.GiB, MaxHeader: 32 * app.KiB, MaxBuffered: 1e9, MaxRequests: 5, MaxStreams: 6,
		MaxUnsent: 2 * app.MiB, MaxConnections: 10,
		ReadTimeout: time.Second, WriteTimeout: 2 * time.Second, IdleTimeout: 90 * time.Minute,
		ShutdownDelay: 4 * time.Second, ShutdownTimeout: 5 * time.Second, StallThreshold: 6 * time.Millisecond,
		CPUWorkers: 7, IOWorkers: 8, JobBacklog: 9, NoTuning: true,
		LogLevel: "WARN", LogFormat: "text",
	}
	for _, left := range []string{"%s", "%s\r", " %s\t", `"%s"`, "'%s'\r", `" %s "`} {
		values, blanks := map[string]string{}, map[string]string{}
		for name, value := range clean {
			values[name], blanks[name] = fmt.Sprintf(left, value), fmt.Sprintf(left, "")
		}
		setOnlyVariables(t, values)
		if got, err := app.ConfigFromEnv(); err != nil || got != want {
			t.Errorf("written as %q: got %+v, %v", left, got, err)
		}
		setOnlyVariables(t, blanks)
		if got, err := app.ConfigFromEnv(); err != nil || got != (app.Config{}) {
			t.Errorf("blank, written as %q: got %+v, %v", left, got, err)
		}
	}
}

func TestEnvNamesABadValueAndWhatIsAccepted(t *testing.T) {
	for _, tc := range []struct{ name, value, want string }{
		{"ADDR", "8080", "a host and port"},
		{"ADDR", "http://localhost:8080", "a host and port"},
		{"ADDR", "http://localhost", "a host and port"},
		{"ADDR", ":70000", "a host and port"},
		{"MAX_BODY", "lots", "a size such as"},
		{"MAX_BODY", "-1", "a size such as"},
		{"MAX_HEADER", "16", "a size from 1KiB to 1MiB"},
		{"MAX_HEADER", "2MiB", "a size from 1KiB to 1MiB"},
		{"MAX_REQUESTS", "10,000", "a positive whole number"},
		{"CPU_WORKERS", "-2", "a positive whole number"},
		{"READ_TIMEOUT", "30", "a positive duration with its unit"},
		{"IDLE_TIMEOUT", "-2m", "a positive duration with its unit"},
		{"WRITE_TIMEOUT", "5s # a comment", "a positive duration with its unit"},
		{"NO_TUNING", "yes", "true or false"},
		{"LOG_LEVEL", "Loud", "debug, info, warn, error or off"},
		{"LOG_FORMAT", "xml", "auto, json or text"},
	} {
		setOnlyVariables(t, map[string]string{tc.name: tc.value})
		_, err := app.ConfigFromEnv()
		want := fmt.Sprintf("ONELOOP_%s is %q: want %s", tc.name, tc.value, tc.want)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestEnvReportsEveryFaultAtOnce(t *testing.T) {
	setOnlyVariables(t, map[string]string{"MAX_BODY": "x", "IO_WORKERS": "x", "LOG_LEVEL": "x", "TLS_KEY": "key.pem"})
	_, err := app.ConfigFromEnv()
	for _, want := range []string{"ONELOOP_MAX_BODY", "ONELOOP_IO_WORKERS", "ONELOOP_LOG_LEVEL", "ONELOOP_TLS_CERT and ONELOOP_TLS_KEY must be set together"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestEnvVariablesAreAllInTheManual(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[app.Config]().Fields() {
		row := "| `" + field.Name + "` |"
		if name := field.Tag.Get("env"); name != "" {
			row += " `ONELOOP_" + name + "` |"
		}
		if !strings.Contains(string(page), row) {
			t.Errorf("the manual has no row that starts %s", row)
		}
	}
}
