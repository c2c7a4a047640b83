package inspector

import (
	"cmp"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// Options configures [Mount]. The zero value works.
type Options struct {
	Prefix     string
	Auth       app.Middleware
	ReadSource func(file string) ([]byte, error)
}

// Mount adds the inspector to a.
func Mount(a *app.App, opts Options) {
	prefix := strings.TrimSuffix(cmp.Or(opts.Prefix, "/_loop"), "/")
	guard := opts.Auth
	if guard == nil {
		guard = localOnly
	}
	stalls := &stallLog{loop: a.Loop(), sources: newSources(opts.ReadSource)}
	a.OnStall(stalls.add)
	a.Get(prefix+"/stalls", stalls.serve, app.OffLoop(private, guard))
}
