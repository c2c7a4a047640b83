package api_test

import (
	"encoding/json"
	"fmt"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
)

func ExampleRouter_Document() {
	type Greet struct {
		Name string `query:"name" validate:"required,max=20"`
	}
	r := api.New(app.New(app.Config{}), api.Info{Title: "Greetings", Version: "1"})
	api.Get(r, "/hello", func(_ *app.Ctx, in Greet) (string, error) { return "Hello, " + in.Name, nil })

	text, err := r.Document()
	if err != nil {
		panic(err)
	}
	var doc struct {
		Paths map[string]map[string]struct{ Parameters []any }
	}
	if err := json.Unmarshal(text, &doc); err != nil {
		panic(err)
	}
	fmt.Println(doc.Paths["/hello"]["get"].Parameters[0])
	// Output: map[in:query name:name required:true schema:map[maxLength:20 minLength:1 type:string]]
}
