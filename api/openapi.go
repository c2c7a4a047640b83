package api

// These are the parts of OpenAPI 3.1 that a document needs.
type (
	document struct {
		OpenAPI string `json:"openapi"`
		Info    struct {
			Title       string `json:"title"`
			Version     string `json:"version"`
			Description string `json:"description,omitempty"`
		} `json:"info"`
		Paths      map[string]map[string]*operationDoc `json:"paths"`
		Components struct {
			Schemas         map[string]*schema   `json:"schemas,omitempty"`
			SecuritySchemes map[string]schemeDoc `json:"securitySchemes,omitempty"`
		} `json:"components"`
	}
	schemeDoc struct {
		Type   string `json:"type"`
		Scheme string `json:"scheme,omitempty"`
		In     string `json:"in,omitempty"`
		Name   string `json:"name,omitempty"`
	}
	operationDoc struct {
		ID          string                 `json:"operationId"`
		Summary     string                 `json:"summary,omitempty"`
		Description string                 `json:"description,omitempty"`
		Tags        []string               `json:"tags,omitempty"`
		Deprecated  bool                   `json:"deprecated,omitempty"`
		Security    []map[string][]string  `json:"security,omitempty"`
		Parameters  []paramDoc             `json:"parameters,omitempty"`
		RequestBody *bodyDoc               `json:"requestBody,omitempty"`
		Responses   map[string]responseDoc `json:"responses"`
	}
	paramDoc struct { // or, with no name, a response's header
		Name        string  `json:"name,omitempty"`
		In          string  `json:"in,omitempty"`
		Description string  `json:"description,omitempty"`
		Required    bool    `json:"required,omitempty"`
		Schema      *schema `json:"schema"`
	}
	bodyDoc struct {
		Required bool    `json:"required"`
		Content  content `json:"content"`
	}
	responseDoc struct {
		Description string              `json:"description"`
		Headers     map[string]paramDoc `json:"headers,omitempty"`
		Content     content             `json:"content,omitempty"`
	}
	content  map[string]mediaDoc
	mediaDoc struct {
		Schema *schema `json:"schema,omitempty"`
		Item   *schema `json:"x-oai-itemSchema,omitempty"` // 3.1 has no place for 3.2's itemSchema
	}
)
