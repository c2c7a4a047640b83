package api

// CheckTagSyntax is tested directly, since vet refuses a struct that has such tags.
var CheckTagSyntax = checkTagSyntax
