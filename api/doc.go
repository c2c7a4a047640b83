// Package api adds typed routes to an app. A handler goes from an input to an output. The
// input is bound and validated before it runs, and the same types give an OpenAPI 3.1 document
// at /openapi.json and a page for people at /docs.
//
//	type NewLink struct {
//		URL  string `json:"url" validate:"required,http_url"`
//		Code string `json:"code" validate:"omitempty,min=3" pattern:"^[a-z0-9-]+$"`
//	}
//
//	r := api.New(a, api.Info{Title: "Links", Version: "1"})
//	api.Post(r, "/links", func(c *app.Ctx, in NewLink) (Link, error) {
//		return save(c, in)
//	}, api.Status(201), api.Errors(409))
//
// # Inputs
//
// A field's tag says where it comes from: path, query, header or form. The field named Body
// is the JSON body. An input with no such tag and no Body is itself the JSON body, and [None]
// is no input. Embedded structs are flattened. These tags work on any field:
//
//	validate  the rules of github.com/go-playground/validator, and those added by [Rule]
//	pattern   a regular expression that a string must match
//	default   the value of a field that the client leaves out
//	doc       a description, for the document
//	example   a value, for the document
//
// A rule that cannot work on its field is a panic at setup, and so is a tag such as enum or cookie
// that would be ignored. A request with bad values gets a 422 that lists them all, up to 100.
//
// # Outputs
//
// An output is sent as JSON, except [None] and [Redirect]. For streams, see [Export], [Import]
// and [Events].
//
// # Where code runs
//
// Handlers and middleware run on the loop. Binding does not: rules, and an input's
// UnmarshalJSON and UnmarshalText methods, run for many requests at once, perhaps before
// authentication, and must not touch loop state. Middleware answers before a fault is reported.
//
// A handler may call [Invalid], and [Router.Document] belongs off the loop. Every other function
// here is for setting up, from one goroutine, and panics on a mistake.
package api
