// Package schematest checks JSON values against the schemas in an OpenAPI document, with a
// validator that shares no code with the framework.
package schematest

import (
	"strings"
	"testing"

	"github.com/pb33f/jsonschema/v6"
)

// At compiles the schema that a path of member names leads to in a document.
func At(t *testing.T, document string, path ...string) func(value string) error {
	t.Helper()
	return Compile(t, Compiler(t, document), path...)
}

// Compiler loads a document, for several calls of [Compile].
func Compiler(t *testing.T, document string) *jsonschema.Compiler {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.AssertContent()
	if err != nil || compiler.AddResource("urn:api", doc) != nil {
		t.Fatal("unusable document", err)
	}
	return compiler
}

// Compile is [At] for a document that is loaded.
func Compile(t *testing.T, compiler *jsonschema.Compiler, path ...string) func(value string) error {
	t.Helper()
	location := "urn:api#"
	for _, name := range path {
		location += "/" + strings.ReplaceAll(name, "/", "~1")
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		t.Fatal(err)
	}
	return func(value string) error {
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(value))
		if err != nil {
			return err
		}
		return compiled.Validate(v)
	}
}
