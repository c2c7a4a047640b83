package stack_test

import (
	"testing"

	"github.com/oneloop-go/oneloop/loop/internal/stack"
)

func TestTheProgramsOwnLineIsBlamed(t *testing.T) {
	const fw, copied = "x.dev/fw", "shop.dev/shop/lib/fw"
	for _, c := range []struct{ name, framework, module, program, own string }{
		{"a dependency", fw, "shop.dev/shop", "shop.dev/shop", "shop.dev/shop/orders"},
		{"a module without a host", fw, "shop", "shop", "shop/orders"},
		{"a copy inside the project", copied, "shop.dev/shop", "shop.dev/shop", "shop.dev/shop/lib/orders"},
		{"a module inside the framework's tree", fw, fw + "/peers", fw + "/peers/a", fw + "/peers/work"},
		{"a command of the framework's", fw, fw, fw + "/any/tool", fw + "/any/tool/internal/server"},
		{"a lesson under test", fw, fw, fw + "/any/lesson", fw + "/any/lesson"},
		{"a test of the framework", fw, fw, fw + "/app", fw + "/app_test"},
		{"go run of one file", fw, "", "command-line-arguments", "main"},
	} {
		p := stack.Program{Loop: c.framework + "/loop", Module: c.module, Package: c.program}
		calls := stack.Stack{
			{Function: "encoding/json.Marshal"},
			{Function: c.framework + "/internal/jsonx.Encode"},
			{Function: c.framework + "/app.(*Ctx).JSON"},
			{Function: c.own + ".handle"},
			{Function: c.framework + "/handlers.Timeout.func1"},
		}
		if source, call := p.Source(calls), p.Call(calls); source != calls[3] || call != "app.(*Ctx).JSON" {
			t.Errorf("%s: blamed %s, in %s", c.name, source.Function, call)
		}
		if source := p.Source(calls[:3]); source != (stack.Frame{}) {
			t.Errorf("%s: blamed the framework's %s", c.name, source.Function)
		}
	}
}
